use super::*;
use crate::Subject;

const MINUTE: u64 = 60_000;
const EVERY: Duration = Duration::from_secs(300);

/// A channel that is looked at each minute, as the schedule does.
#[derive(Default)]
struct Desk {
    told: Told,
    losses: Vec<OpenLoss>,
    troubles: Vec<Trouble>,
    minute: u64,
    letters: Vec<(u64, Letter)>,
}

impl Desk {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(1_800_000_000_000 + self.minute * MINUTE)
    }

    fn lose(&mut self, code: AttentionCode, target: Option<&str>) {
        let mut loss = Loss::new(code, Subject::Task, "Mrs Jansen").in_plain_words("Mrs Jansen is out", None);
        (loss.since, loss.target) = (self.now(), target.map(str::to_owned));
        let task = TaskKey::parse(&format!("gridsz/ORG/T{}", self.losses.len())).unwrap();
        self.losses.push(OpenLoss { task, title: Some("Kerkstraat 1".to_owned()), loss });
    }

    fn fail(&mut self, target: &str) {
        let (subject, cause) = (Trouble::of_target(target), Some("no Mrs Jansen".to_owned()));
        self.troubles.push(Trouble { subject, since: self.now(), state: "is failing", cause });
    }

    fn pass(&mut self, minutes: u64, each: impl Fn(&mut Self)) {
        for _ in 0..minutes {
            each(self);
            let (situation, now) =
                (Situation { losses: &self.losses, troubles: &self.troubles, every: EVERY }, self.now());
            if self.told.due(situation, now).is_some_and(|due| due <= now) {
                let bulletin = self.told.claim(situation, now);
                self.told.sent(&bulletin, EVERY, now);
                self.letters.push((self.minute, bulletin.letter(false)));
            }
            self.minute += 1;
        }
    }

    fn minutes(&self) -> Vec<u64> {
        self.letters.iter().map(|(minute, _)| *minute).collect()
    }
}

#[test]
fn an_outage_is_told_when_it_begins_and_when_it_is_over() {
    let mut desk = Desk::default();
    desk.fail("erp");
    desk.pass(100, |desk| (0..2).for_each(|_| desk.lose(AttentionCode::DeliveryFailed, Some("erp"))));
    desk.troubles.clear();
    desk.pass(600, |_| ());
    assert_eq!(desk.minutes(), [1, 100]);
    let (first, last) = (&desk.letters[0].1, &desk.letters[1].1);
    assert_eq!(first.lines[0], "Your system erp is failing.");
    assert_eq!(
        (last.subject.as_str(), last.lines[0].as_str()),
        ("equitri: 200 tasks need a person", "Your system erp works again.")
    );
    assert!(last.lines[1].ends_with("gridsz/ORG/T8, and 191 more"), "{last:?}");
}

#[test]
fn a_night_of_one_kind_gives_a_few_messages_and_holds_up_no_other_kind() {
    let mut desk = Desk::default();
    desk.pass(600, |desk| desk.lose(AttentionCode::Refused, None));
    assert_eq!(desk.minutes(), [1, 6, 21, 66, 201, 441]);
    desk.lose(AttentionCode::Overruled, None);
    desk.pass(2, |_| ());
    assert_eq!(desk.minutes()[6], 601);
}

#[test]
fn a_desk_that_keeps_up_hears_of_each_loss_soon() {
    let mut desk = Desk::default();
    for _ in 0..4 {
        desk.losses.clear();
        desk.lose(AttentionCode::Refused, None);
        desk.pass(10, |_| ());
    }
    assert_eq!(desk.minutes(), [1, 11, 21, 31]);
}

#[test]
fn what_still_waits_is_told_once_each_day() {
    let mut desk = Desk::default();
    desk.lose(AttentionCode::Refused, None);
    desk.pass(120, |_| ());
    desk.lose(AttentionCode::Overruled, None);
    desk.pass(2 * 24 * 60, |_| ());
    assert_eq!(desk.minutes(), [1, 121, 1441, 2881]);
    assert_eq!(desk.letters[2].1.lines.iter().filter(|line| line.starts_with("Still waiting")).count(), 2);
}

#[test]
fn a_message_that_fails_is_not_taken_for_told() {
    let mut desk = Desk::default();
    desk.lose(AttentionCode::Refused, None);
    let (situation, now) = (Situation { losses: &desk.losses, troubles: &[], every: EVERY }, desk.now());
    desk.told.claim(situation, now);
    desk.told.failed("it answered 500".to_owned(), now);
    desk.pass(2, |_| ());
    assert_eq!((desk.minutes(), &desk.told.failure), (vec![1], &None));
}

#[test]
fn a_customer_is_named_only_on_request() {
    let mut desk = Desk::default();
    desk.fail("erp");
    desk.lose(AttentionCode::Refused, None);
    let (situation, now) = (Situation { losses: &desk.losses, troubles: &desk.troubles, every: EVERY }, desk.now());
    let bulletin = desk.told.claim(situation, now);
    let [plain, detailed] = [false, true].map(|details| format!("{:?}", bulletin.letter(details)));
    for private in ["Jansen", "Kerkstraat"] {
        assert!(!plain.contains(private) && detailed.contains(private), "{plain} {detailed}");
    }
}
