//! Being told.

use equitri_engine::metrics::Metric;
use equitri_engine::work::schedule;

use super::*;
use crate::operate::Shell;

const SLACK: &str = "[alerts.desk]\nformat = \"slack\"\nurl = \"plain:{TARGET}/chat\"\n";

impl Desk {
    /// The schedule runs each minute.
    async fn minutes(&self, count: u64) {
        for _ in 0..count {
            self.advance(60).await;
        }
    }

    fn messages(&self) -> Vec<String> {
        self.bodies("/chat").iter().map(|body| body["text"].as_str().unwrap().to_owned()).collect()
    }

    async fn gauge(&self, metric: Metric) -> u64 {
        schedule::publish_gauges(self.connector()).await.unwrap();
        self.connector().metrics.kept(metric)[""]
    }
}

#[tokio::test]
async fn an_outage_gives_one_message_and_one_when_it_is_over() {
    let desk = Desk::start(SLACK).await;
    desk.fails("orders", 500);
    for number in 0..12 {
        desk.arrives(&format!("T{number}"), task("NEW")).await;
        desk.minutes(2 * (number / 6)).await;
    }
    desk.minutes(20).await;
    let [first] = &desk.messages()[..] else { panic!("{:?}", desk.messages()) };
    for phrase in ["Your system orders is failing.", "gridsz/ORG/T0", &format!("{}/console", desk.url)] {
        says(first, phrase);
    }
    assert!(!first.contains("Jansen") && !first.contains("Kerkstraat"), "{first}");

    desk.recovers();
    desk.post("/v1/targets/orders/resume", "").await.ok();
    desk.minutes(20).await;
    assert_eq!(desk.messages().len(), 2);
    says(&desk.messages()[1], "Your system orders works again.");
}

#[tokio::test]
async fn a_loss_is_told_again_after_a_day_and_its_age_has_a_gauge() {
    let desk = Desk::start(&format!("{SLACK}details = true\nconsole = \"https://desk.example/console\"")).await;
    desk.fails("planning", 422);
    desk.arrives("T1", task("NEW")).await;
    desk.arrives("T1", json!({"status": "ON_HOLD", "address": "<!channel> & Co"})).await;
    desk.minutes(2).await;
    desk.advance(24 * 3600).await;
    desk.minutes(10).await;
    let [first, again] = &desk.messages()[..] else { panic!("{:?}", desk.messages()) };
    says(first, "New: planning has refused a notice. It answered 422. gridsz/ORG/T1 (&lt;!channel&gt; &amp; Co)");
    says(again, "Still waiting: planning");
    assert!(again.ends_with("https://desk.example/console"));
    assert!(desk.gauge(Metric::OldestAttention).await > 24 * 3600);
}

#[tokio::test]
async fn an_alert_that_does_not_get_through_shows_in_health_and_is_sent_later() {
    let desk = Desk::start(&SLACK.replace("slack", "teams")).await;
    desk.fails("chat", 404);
    desk.fails("orders", 422);
    desk.arrives("T1", task("NEW")).await;
    desk.minutes(2).await;
    let shell = Shell::at(&desk.url);
    says(shell.ok("health").await, "it answered 404");
    says(shell.error("health test-alert desk").await, "did not get through: it answered 404");
    assert_eq!(desk.gauge(Metric::AlertsFailing).await, 1);

    desk.recovers();
    desk.minutes(2).await;
    let card = &desk.bodies("/chat").pop().unwrap()["attachments"][0]["content"];
    says(&card["body"][1]["inlines"][0]["text"], "gridsz/ORG/T1");
    assert_eq!(card["actions"][0]["url"], format!("{}/console", desk.url));
    assert_eq!(desk.get("/v1/health").await.ok()["alerts"][0]["health"], "ok");
}
