//! `tls` on links, targets and callbacks, against servers that have a private certificate and demand one.

use std::fs;

use reqwest::Method;
use serde_json::json;
use tempfile::TempDir;

use crate::harness::{App, Authority, Mock, Reply, TASK, equitri};

/// A company's files, and one server that is its peer, token endpoint, target and callback.
struct Company {
    authority: Authority,
    dir: TempDir,
    server: Mock,
}

impl Company {
    async fn start() -> Self {
        let (authority, dir) = (Authority::new("company"), tempfile::tempdir().unwrap());
        let company = Self { server: authority.mock().await, authority, dir };
        company.server.answer(|request| match request.path.as_str() {
            "/token" => Reply::json(200, json!({"access_token": "granted"})),
            path if path.starts_with("/orders/") => Reply::status(404),
            "/orders" => Reply::json(201, json!({"id": "WO-1"})),
            _ => Reply::json(200, json!({"updateCount": 1, "status": "NEW"})),
        });
        company
            .write("ca.pem", &format!("\u{feff}subject=company\r\n{}", company.authority.pem().replace('\n', "\r\n")));
        company.install(company.authority.issue());
        company
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.dir.path().join(name), text).unwrap();
    }

    fn install(&self, (certificate, key): (String, String)) {
        self.write("client.pem", &certificate);
        self.write("client.key", &key);
    }

    fn tls(&self) -> String {
        let dir = self.dir.path().display();
        format!("tls = {{ ca = '{dir}/ca.pem', certificate = '{dir}/client.pem', key = 'file:{dir}/client.key' }}\n")
    }

    fn oauth(&self) -> String {
        format!(
            "auth.oauth2 = {{ token_url = '{}/token', client_id = 'a', client_secret = 'plain:b' }}\n",
            self.server.url
        )
    }

    fn link(&self, settings: &str) -> String {
        format!(
            "[links.gridsz]\nurl = '{}'\nsystem_id = 'ERP'\naccept_tokens = ['plain:from-peer']\n{settings}",
            self.server.url
        )
    }

    fn target(&self, settings: &str) -> String {
        let (url, action) = (&self.server.url, "events = ['task.created']\nkey = '{taskId}'");
        format!("[targets.orders]\n{action}\nurl = '{url}/orders'\nlookup_url = '{url}/orders/{{key}}'\n{settings}")
    }

    fn paths(&self) -> Vec<String> {
        self.server.take().into_iter().map(|request| format!("{} {}", request.method, request.path)).collect()
    }

    async fn command(&self, config: &str, arguments: &[&str]) -> String {
        self.write("equitri.toml", config);
        let output = equitri().current_dir(&self.dir).args(arguments).arg("equitri.toml").output().await.unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }
}

async fn refresh(app: &App) {
    app.post(&format!("/v1/tasks/{TASK}/refresh"), "").await.ok();
    app.idle().await;
}

#[tokio::test]
async fn every_call_trusts_the_authority_and_shows_the_certificate() {
    let company = Company::start().await;
    let (tls, both) = (company.tls(), company.tls() + &company.oauth());
    let target = company.target(&format!("{both}on_unknown = 'lookup'\nlookup_first = true\n"));
    let config = format!("{}{target}[callbacks]\nallowed_hosts = ['127.0.0.1']\n{tls}", company.link(&both));
    let app = App::start(&config).await;

    refresh(&app).await;
    let paths = company.paths();
    for wanted in ["GET /ORG/tasks/T1", "GET /orders/T1", "POST /orders"] {
        assert!(paths.iter().any(|path| path == wanted), "{wanted} is not in {paths:?}");
    }
    assert_eq!(paths.iter().filter(|path| *path == "POST /token").count(), 2);

    let done = format!("{}/done", company.server.url);
    app.send(Method::PATCH, &format!("/v1/tasks/{TASK}"), &[("If-Match", "*"), ("Callback-Url", &done)], "{}")
        .await
        .ok();
    app.idle().await;
    assert_eq!(company.paths(), ["POST /done"]);

    let found = company.command(&config, &["doctor"]).await;
    for setting in ["links.gridsz.tls.key", "links.gridsz.auth", "targets.orders.url", "targets.orders.lookup_url"] {
        assert!(found.contains(&format!("ok    {setting}: ")), "{setting}: {found}");
    }
}

#[tokio::test]
async fn one_links_certificates_serve_no_other() {
    let company = Company::start().await;
    let token = "auth.token = 'plain:ours'\n";
    let trusting = format!("{token}tls.ca = '{}/ca.pem'\n", company.dir.path().display());
    let links = [("gridsz", company.tls() + token), ("public", token.to_owned()), ("anonymous", trusting)];
    let app = App::start(&links.map(|(name, it)| company.link(&it).replace("gridsz", name)).concat()).await;

    assert_eq!(app.get(&format!("/v1/tasks/{TASK}/remote")).await.status, 200);
    let stranger = app.get("/v1/tasks/public/ORG/T1/remote").await;
    assert!(stranger.text.contains("UnknownIssuer"), "{}", stranger.text);
    assert_eq!(app.get("/v1/tasks/anonymous/ORG/T1/remote").await.problem(), (502, "peer_failed"));
    assert_eq!(company.paths().len(), 1);
}

/// The server has read no request, so the action is neither unknown nor rejected.
#[tokio::test]
async fn an_action_waits_until_its_certificate_is_mended() {
    let company = Company::start().await;
    let (good, foreign) = (company.authority.issue(), Authority::new("another").issue());
    let encrypted = good.1.replace("PRIVATE KEY", "ENCRYPTED PRIVATE KEY");
    for (files, cause) in [
        (foreign.clone(), "wants another client certificate"),
        ((good.0.clone(), foreign.1), "targets.orders.tls.key does not work with its certificate"),
        ((good.0.clone(), encrypted), "targets.orders.tls.key is not a private key as PEM, with no password"),
    ] {
        let peer = crate::harness::Peer::start().await;
        peer.hold(1, json!({"status": "NEW"}));
        company.install(files);
        let app = App::start(&(peer.link() + &company.target(&(company.tls() + "on_unknown = 'manual'")))).await;
        refresh(&app).await;
        let delivery = app.list("/v1/deliveries").await.remove(0);
        assert!(delivery["state"] == "pending" && delivery.to_string().contains(cause), "{delivery}");

        company.install((good.0.clone(), good.1.replace('\n', "\\n")));
        app.settle().await;
        assert_eq!(company.paths(), ["POST /orders"]);
    }
}

#[tokio::test]
async fn config_check_names_what_is_wrong_with_the_files() {
    let company = Company::start().await;
    company.write("damaged.pem", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n");
    fs::write(company.dir.path().join("binary.cer"), [0x30, 0x82, 0xff]).unwrap();
    for (tls, words) in [
        ("ca = 'ca.pem', certificate = 'client.pem', key = 'env:NOT_READ'", "is valid"),
        ("ca = 'missing.pem'", "links.gridsz.tls.ca: names a file that cannot be read"),
        ("ca = 'file:/etc/ca.pem'", "links.gridsz.tls.ca: is written like a secret"),
        ("ca = 'client.key'", "no line BEGIN CERTIFICATE"),
        ("ca = 'damaged.pem'", "a damaged certificate"),
        ("ca = 'binary.cer'", "-inform der"),
        ("certificate = 'client.pem'", "links.gridsz.tls.key: is missing"),
        ("key = 'env:KEY'", "links.gridsz.tls.certificate: is missing"),
        ("certificate = 'client.pem', key = 'client.key'", "file:/PATH"),
    ] {
        let config = company.link(&format!("auth.token = 'plain:ours'\ntls = {{ {tls} }}"));
        let said = company.command(&config, &["config", "check"]).await;
        assert!(said.contains(words), "{tls}: {said}");
    }
}

#[tokio::test]
async fn an_issuer_with_a_private_certificate_is_read_with_its_authority() {
    let (company, issuer) = (Company::start().await, Authority::new("issuer"));
    let server = issuer.open_mock().await;
    let (url, named) = (&server.url, json!({"issuer": server.url, "jwks_uri": format!("{}/keys", server.url)}));
    server.answer(move |request| {
        Reply::json(200, if request.path == "/keys" { json!({"keys": []}) } else { named.clone() })
    });
    company.write("issuer.pem", &issuer.pem());

    for (ca, found) in [("issuer.pem", "the issuer has no key"), ("ca.pem", "UnknownIssuer")] {
        let jwt = format!("accept_jwt = {{ issuer = 'a', audience = 'b', keys_url = '{url}/keys' }}");
        let link = company.link(&format!("auth.token = 'plain:ours'\ntls.ca = '{ca}'\n{jwt}\n"));
        let roles = "roles.staff.access = 'read'";
        let config = format!("{link}[api.jwt]\nissuer = '{url}'\naudience = 'b'\nca = '{ca}'\n{roles}");
        let said = company.command(&config, &["doctor"]).await;
        for setting in ["links.gridsz.accept_jwt: ", "api.jwt: "] {
            assert!(said.lines().any(|line| line.contains(setting) && line.contains(found)), "{setting}{said}");
        }
    }
}
