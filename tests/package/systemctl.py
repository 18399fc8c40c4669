#!/usr/bin/python3
"""Stands in for systemctl: it runs a unit's own commands, as its user and with its capabilities and environment.

It applies none of the unit's other restrictions, and no timer fires. A service's output goes to /run/UNIT.log.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any


class Unit:
    def __init__(self, name: str) -> None:
        self.name = name if "." in name else f"{name}.service"
        self.file = Path("/usr/lib/systemd/system", self.name)
        self.text = self.file.read_text()
        self.pid_file = Path("/run", f"{self.name}.pid")

    def settings(self, key: str) -> list[str]:
        return re.findall(rf"^{key}=(.*)", self.text, re.MULTILINE)

    def links(self) -> list[Path]:
        return [Path("/etc/systemd/system", f"{target}.wants", self.name) for target in self.settings("WantedBy")]

    def enable(self) -> None:
        for link in self.links():
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(self.file)

    def is_active(self) -> bool:
        if self.name.endswith(".timer"):
            return self.pid_file.exists()
        return self.pid_file.exists() and Path("/proc", self.pid_file.read_text()).exists()

    def start(self) -> None:
        if self.settings("Type") == ["oneshot"]:
            self.run("ExecStart")
        elif self.name.endswith(".timer"):
            self.pid_file.touch()
        elif not self.is_active():
            [line] = self.settings("ExecStart")
            with Path("/run", f"{self.name}.log").open("a") as log:
                process = subprocess.Popen(
                    self.command(line), stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options()
                )
            self.pid_file.write_text(str(process.pid))

    def stop(self) -> None:
        if self.name.endswith(".timer"):
            self.pid_file.unlink(missing_ok=True)
        elif self.is_active():
            os.kill(int(self.pid_file.read_text()), signal.SIGTERM)
        while self.is_active():
            time.sleep(0.02)

    def run(self, key: str) -> None:
        for line in self.settings(key):
            subprocess.run(self.command(line), **self.options(), check=True)

    def environment(self) -> dict[str, str]:
        variables = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"}
        for file in (Path(name.removeprefix("-")) for name in self.settings("EnvironmentFile")):
            if file.exists():
                variables.update(re.findall(r"^(\w+)=(.*)", file.read_text(), re.MULTILINE))
        if self.is_active():
            variables["MAINPID"] = self.pid_file.read_text()
        return variables

    def options(self) -> dict[str, Any]:
        [umask] = self.settings("UMask")
        return {"env": self.environment(), "cwd": "/", "umask": int(umask, 8), "start_new_session": True}

    def command(self, line: str) -> list[str]:
        [user] = self.settings("User")
        command = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"]
        for capability in (name.removeprefix("CAP_").lower() for name in self.settings("AmbientCapabilities")):
            command += [f"--inh-caps=+{capability}", f"--ambient-caps=+{capability}"]
        for word in shlex.split(line):
            if re.fullmatch(r"\$\w+", word):
                command += self.environment().get(word[1:], "").split()
            else:
                command.append(word.replace("$$", "$").replace("%%", "%"))
        return command


def main() -> None:
    verb, *names = [word for word in sys.argv[1:] if not word.startswith("--")]
    for unit in map(Unit, names):
        match verb:
            case "enable":
                unit.enable()
                if "--now" in sys.argv:
                    unit.start()
            case "is-enabled":
                is_enabled = any(link.is_symlink() for link in unit.links())
                print("enabled" if is_enabled else "disabled")
                sys.exit(not is_enabled)
            case "is-active":
                sys.exit(not unit.is_active())
            case "start":
                unit.start()
            case "stop":
                unit.stop()
            case "restart" | "try-restart":
                if verb == "restart" or unit.is_active():
                    unit.stop()
                    unit.start()
            case "try-reload-or-restart":
                if unit.is_active():
                    unit.run("ExecReload")
            case _:
                sys.exit(f"The stand-in for systemctl cannot {verb}.")


main()
