//! What did not reach a target.

use super::*;
use crate::operate::Shell;

#[tokio::test]
async fn two_faults_of_one_task_are_shown_and_dismissed_apart() {
    let desk = Desk::start("").await;
    desk.fails("orders", 500);
    desk.fails("planning", 422);
    desk.arrives("T1", task("NEW")).await;
    desk.arrives("T1", task("ON_HOLD")).await;
    let [order, notice] = &desk.losses().await[..] else { panic!("{:?}", desk.losses().await) };
    assert_eq!(order["loss"]["summary"], "Nobody knows whether orders has got the work order.");
    assert_eq!(notice["loss"]["summary"], "planning has refused a notice. It answered 422.");
    assert_eq!([&order["loss"]["whoseMove"]["party"], &notice["loss"]["whoseMove"]["party"]], ["desk", "backend"]);
    assert_eq!(order["title"], "Kerkstraat 12");
    says(&desk.status("gridsz/ORG/T1").await["attention"][0]["message"], order["loss"]["deliveryId"].as_str().unwrap());

    assert_eq!(desk.mend("dismiss", std::slice::from_ref(notice)).await["done"], 1);
    assert_eq!(desk.losses().await, std::slice::from_ref(order));
    // The order's end restates the task's losses, and does not bring the dismissed one back.
    desk.mend("completed", std::slice::from_ref(order)).await;
    assert!(desk.losses().await.is_empty());
    says(json!(desk.list("/v1/tasks/gridsz/ORG/T1/history").await), "completed (delivery_failed): agreed by phone");
}

#[tokio::test]
async fn a_word_about_one_attempt_is_not_taken_for_the_next() {
    let desk = Desk::start("").await;
    desk.fails("orders", 500);
    desk.arrives("T1", task("NEW")).await;
    let seen_by_both = desk.losses().await;
    assert_eq!(desk.mend("send", &seen_by_both).await["done"], 1);
    let late = desk.mend("send", &seen_by_both).await;
    assert_eq!((&late["done"], &late["failures"][0]["code"]), (&json!(0), &json!("precondition_failed")));
    assert_eq!(desk.bodies("/orders").len(), 2);
    assert_eq!(desk.mend("write_again", &desk.losses().await).await["failures"][0]["code"], "command_not_offered");
    let as_writer = desk.with_key("writer").post("/v1/losses/mend", mending("send", &desk.losses().await)).await;
    assert_eq!(as_writer.problem().0, 403);
}

#[tokio::test]
async fn unknown_orders_are_resolved_by_a_list_and_the_rest_together() {
    let desk = Desk::start("").await;
    desk.fails("orders", 500);
    for id in ["T1", "T2", "T3", "T4"] {
        desk.arrives(id, task("NEW")).await;
    }
    desk.recovers();
    let groups = desk.get("/v1/losses/groups").await.ok();
    assert_eq!((groups["items"].as_array().unwrap().len(), &groups["items"][0]["count"]), (1, &json!(4)));
    let first = desk.get("/v1/losses?limit=3").await.ok();
    let rest = desk.get(&format!("/v1/losses?cursor={}", first["next"].as_str().unwrap())).await.ok();
    assert_eq!(rest["items"], json!(desk.losses().await[3..]));

    let faulty = desk.post("/v1/targets/orders/resolve", "T1\t1041.0\nT2\tWO-2\nT3\t#N/A\n").await;
    assert_eq!((faulty.problem().0, faulty.json["rows"].as_array().unwrap().len()), (422, 2));
    let list = "Orders of today\nKey;Customer;Reference\nORG-T1;Jansen;WO-1\nT2;Smit;WO-2\nT3;Smit;WO-2\nT9;Bos;WO-9\n";
    let answer = desk.post("/v1/targets/orders/resolve", list).await.ok();
    assert_eq!([&answer["resolved"], &answer["left"], &answer["unused"]], [2, 2, 1]);
    assert_eq!(answer["unmatched"], json!([{"row": 6, "problem": "has T9, for which no order is in doubt"}]));
    says(&answer["failures"], "another task holds that reference");
    desk.idle().await;

    let (shell, group) = (Shell::at(&desk.url), groups["items"][0]["id"].as_str().unwrap());
    says(shell.ok("losses").await, "completed,send,skip,dismiss");
    says(shell.ok(&format!("losses mend send --group {group}")).await, "Done for 2 of 2.");
    desk.idle().await;
    assert_eq!((desk.losses().await.len(), desk.bodies("/orders").len()), (0, 6));
    assert_eq!(desk.status("gridsz/ORG/T1").await["orders"], json!([{"target": "orders", "reference": "WO-1"}]));
}

#[tokio::test]
async fn a_fault_of_our_own_settings_is_not_blamed_on_the_target() {
    let desk = Desk::start("[targets.crews]\nevents = [\"task.created\"]\nurl = \"{TARGET}/crews/{task.crew}\"").await;
    desk.arrives("T1", task("NEW")).await;
    let loss = &desk.losses().await[0]["loss"];
    says(&loss["summary"], "Our own settings could not make a notice for crews");
    assert_eq!(loss["whoseMove"]["party"], "operator");
    says(&desk.delivery("T1", "crews").await["remedy"], "the target is not at fault");
}

#[tokio::test]
async fn a_lookup_that_proves_nothing_invites_no_second_order() {
    let settings = "[targets.tickets]\nevents = [\"task.created\"]\nurl = \"{TARGET}/tickets\"\nkey = \"{taskId}\"\n\
                    on_unknown = \"lookup\"\nlookup_first = true\nlookup_url = \"{TARGET}/search/{key}\"";
    let desk = Desk::start(settings).await;
    desk.fails("search", 400);
    desk.arrives("T1", task("NEW")).await;
    let loss = &desk.losses().await[0]["loss"];
    says(&loss["summary"], "whether it already has the work order gave no clear answer");
    says(&loss["remedy"], "It may exist.");

    assert_eq!(desk.post("/v1/targets/tickets/resolve", "T1\tTICKET-1").await.ok()["resolved"], 1);
    desk.idle().await;
    assert_eq!((desk.losses().await.len(), desk.bodies("/tickets").len()), (0, 0));
}

#[tokio::test]
async fn an_order_for_one_element_is_resolved_by_its_key_and_never_by_its_task() {
    let settings = "[targets.parts]\nevents = ['task.created']\nurl = '{TARGET}/parts'\nfor_each = '/parts'\n\
                    key = '{taskId}-{item.id}'\non_unknown = 'manual'";
    let desk = Desk::start(settings).await;
    desk.fails("parts", 500);
    desk.arrives("T1", json!({"status": "NEW", "parts": [{"id": "B"}]})).await;
    for (list, resolved) in [("T1\tWO-1", 0), ("T1-B\tWO-2", 1)] {
        assert_eq!(desk.post("/v1/targets/parts/resolve", list).await.ok()["resolved"], resolved, "{list}");
    }
}

#[tokio::test]
async fn a_skipped_order_can_be_sent_after_all_and_a_made_one_never() {
    let desk = Desk::start("").await;
    desk.fails("orders", 422);
    desk.arrives("T1", task("NEW")).await;
    says(effect(&desk.delivery("T1", "orders").await, "resolve_skipped"), "No later event makes another");
    desk.mend("skip", &desk.losses().await).await;
    desk.recovers();
    desk.arrives("T1", task("ON_HOLD")).await;

    let again = format!("/v1/deliveries/{}/send-again", desk.delivery("T1", "orders").await["id"].as_str().unwrap());
    desk.post(&again, "").await.ok();
    desk.idle().await;
    assert_eq!(desk.post(&again, "").await.problem(), (409, "command_not_offered"));
    let (order, bodies) = (desk.delivery("T1", "orders").await, desk.bodies("/orders"));
    assert_eq!((bodies.len(), &bodies[1]["data"]["task"]["status"]), (2, &json!("ON_HOLD")));
    assert_eq!((&order["sentRequest"]["body"], &order["sentRequestIsExact"]), (&bodies[1], &json!(true)));
}

#[tokio::test]
async fn a_corrected_reference_says_what_has_failed_and_what_went_astray() {
    let desk = Desk::start("").await;
    desk.arrives("T1", task("NEW")).await;
    desk.arrives("T1", task("PLANNED")).await;
    let misled = desk.delivery("T1", "updates").await;
    desk.fails("updates", 404);
    desk.arrives("T1", json!({"status": "PLANNED", "crew": "B"})).await;
    desk.recovers();

    let order = desk.delivery("T1", "orders").await;
    says(effect(&order, "correct_reference"), "What has gone to WO-1101 stays there (1 of its follow-ups)");
    says(effect(&order, "correct_reference"), "Those that have failed (1) stay so until you retry them.");
    let finding = json!({"state": "completed", "reference": "WO-7"});
    desk.post(&format!("/v1/deliveries/{}/resolve", order["id"].as_str().unwrap()), finding).await.ok();
    desk.mend("retry", &desk.losses().await).await;
    assert_eq!((desk.bodies("/updates/WO-7").len(), desk.losses().await.len()), (1, 0));

    let id = misled["id"].as_str().unwrap();
    assert_eq!(desk.get(&format!("/v1/deliveries/{id}")).await.ok()["sentRequestIsExact"], false);
    Shell::at(&desk.url).ok(&format!("deliveries send-again {id}")).await;
    desk.idle().await;
    assert_eq!(desk.bodies("/updates/WO-7")[1]["data"]["task"]["crew"], "B");
}

#[tokio::test]
async fn an_order_is_found_by_its_number_and_a_mistake_is_told_in_plain_words() {
    let desk = Desk::start("").await;
    desk.arrives("T0", task("NEW")).await;
    desk.arrives("T1", task("NEW")).await;
    for (typed, found) in [("wo-1100", vec!["T0"]), ("1100", vec!["T0"]), ("xx-1100", vec![]), ("110", vec![])] {
        assert_eq!(desk.found(&format!("search={typed}")).await, found, "{typed}");
    }
    assert!(desk.found("reference=1100").await.is_empty());
    assert!(desk.list("/v1/deliveries?taskId=T0&orgId=OTHER").await.is_empty());
    for (query, words) in [
        ("state=lost", "state: there is no value `lost`. It takes one of"),
        ("limit=x", "limit: it takes a whole number"),
        ("limit=0", "a number from 1"),
    ] {
        says(&desk.get(&format!("/v1/deliveries?{query}")).await.json["detail"], words);
    }
}

#[tokio::test]
async fn a_pause_and_an_erasure_are_shown_with_what_they_mean() {
    let desk = Desk::start("").await;
    desk.arrives("T1", task("NEW")).await;
    assert_eq!(desk.post("/v1/targets/planning/pause", "").await.ok()["pausedBy"]["actor"], "operator");
    assert!(desk.post("/v1/targets/planning/resume", "").await.ok()["pausedBy"].is_null());
    says(&desk.status("gridsz/ORG/T1").await["erasureEffect"], "Its work order gets no more updates");
    desk.erase("T1").await;
    let order = desk.delivery("T1", "orders").await;
    assert_eq!((&order["erased"], &order["sentRequest"]), (&json!(true), &Value::Null));
    assert!(desk.status("gridsz/ORG/T1").await["title"].is_null());
}
