//! A company's network: its proxy, hosts without TLS, and a URL that is a secret.

use equitri_config::Config;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::harness::{App, Authority, JOINED, Mock, Reply, TASK, equitri};

/// `svc:hush`, as HTTP Basic spells it.
const ACCOUNT: &str = "Basic c3ZjOmh1c2g=";

/// Only the proxy knows the name `outside.test`, so whatever reaches the server has gone through it.
const BEHIND_A_PROXY: &str = r#"
[network]
proxy = { url = "{PROXY}", username = "svc", password = "file:{DIR}/password" }

[links.gridsz]
url = "https://outside.test"
system_id = "ERP"
accept_tokens = ["plain:from-peer"]
auth = { token = "plain:to-peer" }
tls.ca = "{DIR}/ca.pem"

[targets.orders]
events = ["task.created"]
url = "https://outside.test/orders"
key = "{taskId}"
on_unknown = "manual"
tls.ca = "{DIR}/ca.pem"
"#;

struct Company {
    outside: Mock,
    dir: TempDir,
    config: String,
    _proxy: JoinSet<()>,
}

impl Company {
    async fn start() -> Self {
        let (authority, dir) = (Authority::new("outside"), tempfile::tempdir().unwrap());
        let outside = authority.open_mock().await;
        outside.answer(|request| match request.path.as_str() {
            "/orders" => Reply::json(201, json!({"id": "WO-1"})),
            path if path.ends_with("/T1") => Reply::json(200, json!({"updateCount": 1, "status": "NEW"})),
            _ => Reply::status(404),
        });
        std::fs::write(dir.path().join("ca.pem"), authority.pem()).unwrap();
        std::fs::write(dir.path().join("password"), "hush").unwrap();

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = BEHIND_A_PROXY.replace("{PROXY}", &format!("http://{}", listener.local_addr().unwrap()));
        let (mut proxy, server) = (JoinSet::new(), outside.url.replace("https://", ""));
        proxy.spawn(async move {
            let mut tunnels = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                tunnels.spawn(tunnel(client, server.clone()));
            }
        });
        Self { outside, config: config.replace("{DIR}", dir.path().to_str().unwrap()), dir, _proxy: proxy }
    }

    fn calls(&self) -> Vec<String> {
        self.outside.take().iter().map(|request| format!("{} {}", request.method, request.path)).collect()
    }
}

async fn tunnel(client: TcpStream, server: String) -> std::io::Result<()> {
    let (mut client, mut head) = (BufReader::new(client), String::new());
    while client.read_line(&mut head).await? > "\r\n".len() {}
    if !(head.starts_with("CONNECT outside.test:443 ") && head.contains(ACCOUNT)) {
        return client.write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n").await;
    }
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(server).await?).await.map(drop)
}

async fn announce(app: &App) {
    let indication = json!({"orgId": "ORG", "systemId": "GRIDSZ", "taskId": "T1", "updateCount": 1});
    app.with_key("from-peer").post("/equitri/gridsz/indication", indication).await.ok();
    app.idle().await;
}

async fn only_delivery(app: &App) -> Value {
    let [delivery] = app.list("/v1/deliveries").await.try_into().unwrap();
    app.get(&format!("/v1/deliveries/{}", delivery["id"].as_str().unwrap())).await.ok()
}

#[tokio::test]
async fn calls_go_through_the_proxy_and_its_refusal_leaves_no_order_in_doubt() {
    let company = Company::start().await;
    let app = App::start(&company.config).await;
    app.post("/v1/targets/orders/pause", "").await.ok();
    announce(&app).await;
    assert_eq!(app.task(TASK).await["status"], "NEW");
    assert_eq!(company.calls(), ["GET /ORG/tasks/T1", "PUT /ORG/tasks/T1"]);

    std::fs::write(company.dir.path().join("password"), "expired").unwrap();
    app.post("/v1/targets/orders/resume", "").await.ok();
    app.advance(1).await;
    let refused = only_delivery(&app).await;
    assert!(refused["state"] == "pending" && refused.to_string().contains("network.proxy"), "{refused}");

    std::fs::write(company.dir.path().join("password"), "hush").unwrap();
    app.settle().await;
    assert_eq!(only_delivery(&app).await["state"], "completed");
    assert_eq!(company.calls().iter().filter(|call| *call == "POST /orders").count(), 1);
}

#[tokio::test]
async fn the_doctor_calls_through_the_proxy_too() {
    let company = Company::start().await;
    std::fs::write(company.dir.path().join("equitri.toml"), &company.config).unwrap();
    let output = equitri().current_dir(company.dir.path()).arg("doctor").output().await.unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && said.contains("ok    network.proxy.password"), "{said}");
    let calls = company.calls();
    assert!(calls.contains(&"HEAD /".to_owned()) && calls.iter().any(|call| call.starts_with("GET ")), "{calls:?}");
}

#[test]
fn only_https_to_the_outside_takes_the_proxy() {
    let settings = "[network]\nproxy = 'http://proxy.test:3128'\nno_proxy = ['corp.test', '10.0.0.0/8']";
    let network = Config::parse(settings, ".").unwrap().network;
    let is_proxied = |url: &str| network.proxy_for(&url.parse().unwrap()).is_some();
    for url in ["https://peer.test", "https://notcorp.test", "https://192.0.2.1"] {
        assert!(is_proxied(url), "{url}");
    }
    for url in ["https://corp.test", "https://erp.corp.test", "https://10.1.2.3", "https://localhost", "http://a.test"]
    {
        assert!(!is_proxied(url), "{url}");
    }
}

#[test]
fn plain_http_is_for_the_named_hosts_alone_and_a_wrong_setting_says_why() {
    let parse =
        |more: &str| Config::parse(&format!("[network]\nplain_http = ['erp.test', '10.0.0.0/24']\n{more}"), ".");
    let target = |url| format!("[targets.erp]\nevents = ['task.created']\nurl = '{url}/{{taskId}}'");
    for url in ["http://erp.test:8080", "http://10.0.0.7"] {
        parse(&target(url)).unwrap();
    }
    for (settings, key, says) in [
        (&*target("http://www.erp.test"), "targets.erp.url", "network.plain_http"),
        (&*target("http://10.0.1.7"), "targets.erp.url", "network.plain_http"),
        ("[api.jwt]\nissuer = 'http://erp.test'", "api.jwt.issuer", "an issuer always needs"),
        ("proxy = 'proxy.test:3128'", "network.proxy", "http://proxy.example:3128"),
        ("proxy = 'http://svc:hush@proxy.test'", "network.proxy", "holds credentials"),
        ("proxy = { url = 'http://proxy.test', username = 'svc' }", "network.proxy.password", "is missing"),
        ("no_proxy = ['erp.test']", "network.no_proxy", "needs a proxy"),
    ] {
        let error = parse(settings).unwrap_err();
        let text = error.to_string();
        assert!(error.place.key == key && text.contains(says) && !text.contains("hush"), "{text}");
    }
}

/// Its target's `url` is in the file that it also gives.
async fn with_secret_url(more: &str) -> (App, tempfile::NamedTempFile) {
    let secret = tempfile::NamedTempFile::new().unwrap();
    let target = format!("links = ['contractor']\nevents = ['task.created']\nurl = 'file:{}'", secret.path().display());
    (App::start(&format!("{JOINED}[targets.chat]\n{target}\n{more}")).await, secret)
}

#[tokio::test]
async fn a_secret_url_is_checked_and_called_and_never_shown() {
    let (chat, (app, secret)) = (Mock::start().await, with_secret_url("").await);
    chat.answer(|request| Reply::json(200, json!({"posted": request.path, "sig": "hush/in-the-query"})));
    std::fs::write(&secret, "http://chat.test/hush-in-the-path").unwrap();
    app.create("hub/ORG/T1", json!({"status": "NEW"})).await;
    app.idle().await;
    let waiting = only_delivery(&app).await.to_string();
    assert!(waiting.contains("is not HTTPS") && !waiting.contains("hush"), "{waiting}");

    std::fs::write(&secret, format!("{}/hush-in-the-path?sig=hush%2Fin-the-query\n", chat.url)).unwrap();
    app.settle().await;
    assert_eq!(chat.take().pop().unwrap().path, "/hush-in-the-path?sig=hush%2Fin-the-query");
    let done = only_delivery(&app).await;
    assert!(done["state"] == "completed" && !done.to_string().contains("hush"), "{done}");
}

#[tokio::test]
async fn shadow_mode_shows_where_a_secret_url_is_kept() {
    let (app, secret) = with_secret_url("mode = 'shadow'").await;
    std::fs::write(&secret, "https://chat.test/hush").unwrap();
    app.create("hub/ORG/T1", json!({"status": "NEW"})).await;
    app.idle().await;
    let shown = only_delivery(&app).await.to_string();
    assert!(shown.contains(secret.path().to_str().unwrap()) && !shown.contains("hush"), "{shown}");
}

#[tokio::test]
async fn an_order_in_doubt_is_not_sent_to_a_secret_urls_new_value() {
    let action = "key = '{taskId}'\non_unknown = 'retry'\nkey_lifetime = '24h'\nretry.interval = '1m'";
    let (erp, (app, secret)) = (Mock::start().await, with_secret_url(action).await);
    erp.answer(|_| Reply::reset());
    std::fs::write(&secret, format!("{}/old", erp.url)).unwrap();
    app.create("hub/ORG/T1", json!({"status": "NEW"})).await;
    app.idle().await;
    std::fs::write(&secret, format!("{}/new", erp.url)).unwrap();
    app.settle().await;
    assert_eq!(only_delivery(&app).await["state"], "unknown");
    assert_eq!(Vec::from_iter(erp.take().into_iter().map(|request| request.path)), ["/old"]);
}
