//! A user's AWS profile that holds no key, and says where to get one.

use std::fs;

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;

use super::{Mock, Reply};

/// The id of the key that each profile leads to.
pub const PROFILE_KEY: &str = "from-the-profile";
const SESSION: &str = "company";

pub struct Profile {
    home: TempDir,
    /// Plays the portal of IAM Identity Center.
    portal: Mock,
}

impl Profile {
    pub async fn with_process() -> Self {
        let profile = Self::with("credential_process = /bin/sh \"$HOME/credentials.sh\"").await;
        let key = json!({"Version": 1, "AccessKeyId": PROFILE_KEY, "SecretAccessKey": "test"});
        profile.write("credentials.sh", &format!("echo >> \"$HOME/runs\"\necho '{key}'"));
        profile
    }

    /// As `aws sso login` leaves it.
    pub async fn with_single_sign_on() -> Self {
        let role = format!("sso_session = {SESSION}\nsso_account_id = 111111111111\nsso_role_name = operator");
        let session = format!("[sso-session {SESSION}]\nsso_region = eu-west-1\nsso_start_url = https://portal.test");
        let profile = Self::with(&format!("{role}\n{session}")).await;
        let name = digest(&SHA1_FOR_LEGACY_USE_ONLY, SESSION.as_bytes());
        let name = String::from_iter(name.as_ref().iter().map(|byte| format!("{byte:02x}")));
        let login = json!({"accessToken": "logged-in", "expiresAt": "2099-01-01T00:00:00Z"});
        profile.write(&format!(".aws/sso/cache/{name}.json"), &login.to_string());
        profile.portal.answer(|request| {
            assert_eq!(request.header("x-amz-sso_bearer_token"), Some("logged-in"));
            let key = json!({"accessKeyId": PROFILE_KEY, "secretAccessKey": "test", "sessionToken": "test",
                "expiration": 4_000_000_000_000_u64});
            Reply::json(200, json!({"roleCredentials": key}))
        });
        profile
    }

    /// In place of the key in the command's environment.
    pub fn give_to(&self, command: &mut Command) {
        command.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
        command.env("HOME", self.home.path()).env("AWS_PROFILE", "work").env("PATH", "/usr/bin:/bin");
        command.env("AWS_ENDPOINT_URL_SSO", &self.portal.url).env("AWS_ENDPOINT_URL_SSO_OIDC", &self.portal.url);
    }

    pub fn times_asked(&self) -> usize {
        self.portal.received().len() + fs::read(self.home.path().join("runs")).unwrap_or_default().len()
    }

    async fn with(settings: &str) -> Self {
        let profile = Self { home: tempfile::tempdir().unwrap(), portal: Mock::start().await };
        fs::create_dir_all(profile.home.path().join(".aws/sso/cache")).unwrap();
        profile.write(".aws/config", &format!("[profile work]\n{settings}\n"));
        profile
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.home.path().join(name), text).unwrap();
    }
}
