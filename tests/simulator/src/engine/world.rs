//! All that the parts of a run share. They take turns on one thread, so none holds a borrow across an await.

use std::cell::{Cell, RefCell};
use std::ops::RangeBounds;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;

use super::Options;
use super::deployment::{Arrivals, Deployment};
use super::outside::records::RecordHabits;
use super::outside::{Erp, Peers};
use super::people::Feed;
use super::record::Record;
use super::setup::{Faults, Setup};
use super::tasks::{ORG, Task};
use crate::sync::party::{Millis, SECOND};

/// A function may go on with the old table for this long after a restore.
pub const OLD_TABLE_TIME: Millis = 130 * SECOND;

pub struct World {
    pub setup: Setup,
    pub record: Record,
    /// Those that strike now. They end before the run does.
    pub faults: Cell<Faults>,
    pub tasks: Vec<Task>,
    pub deployment: Deployment,
    pub peers: Peers,
    pub erp: Erp,
    pub feed: Feed,
    rng: RefCell<Rng>,
    serial: Cell<u64>,
}

impl World {
    pub fn new(seed: u64, options: Options, adjust: impl FnOnce(&mut Setup)) -> (Rc<Self>, Arrivals) {
        let mut rng = Rng::with_seed(seed);
        let (mut setup, record) = (Setup::new(&mut rng), Record::new(options.tells_story));
        adjust(&mut setup);
        record.tell("setup", format_args!("{setup:?}"));
        let (deployment, arrivals) = Deployment::new(&setup, &record, rng.fork(), options.planted);
        let world = Self {
            faults: Cell::new(setup.faults),
            tasks: Vec::from_iter((0..setup.tasks).map(|number| Task::new(number, &setup))),
            deployment,
            peers: Peers::default(),
            erp: Erp::default(),
            feed: Feed::default(),
            rng: rng.into(),
            serial: Cell::default(),
            setup,
            record,
        };
        (Rc::new(world), arrivals)
    }

    pub fn now(&self) -> Millis {
        self.record.now()
    }

    pub fn habits(&self) -> RecordHabits {
        self.setup.backend.expect("only a run with a backend has records")
    }

    pub fn happens(&self, percent: u8) -> bool {
        self.draw(..100) < percent.into()
    }

    pub fn draw(&self, range: impl RangeBounds<u64>) -> u64 {
        self.rng.borrow_mut().u64(range)
    }

    pub fn pick<'a, T>(&self, among: &'a [T]) -> &'a T {
        &among[self.draw(..among.len() as u64) as usize]
    }

    pub fn pick_any<T>(&self, among: impl IntoIterator<Item = T>) -> Option<T> {
        self.rng.borrow_mut().choice(Vec::from_iter(among))
    }

    /// A number that nothing else in the run has.
    pub fn serial(&self) -> u64 {
        self.serial.set(self.serial.get() + 1);
        self.serial.get()
    }

    pub fn task_named(&self, link: &str, id: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.is_named(link, id))
    }

    /// Its path in the API.
    pub fn path(&self, task: &Task) -> String {
        format!("/v1/tasks/{}/{ORG}/{}", self.deployment.edition().link(task.link), task.id)
    }

    /// Lets something go on beside the caller.
    pub fn spawn(self: &Rc<Self>, work: impl AsyncFnOnce(&Rc<Self>) + 'static) -> tokio::task::JoinHandle<()> {
        let world = self.clone();
        tokio::task::spawn_local(async move { work(&world).await })
    }
}

pub async fn sleep(time: Millis) {
    tokio::time::sleep(Duration::from_millis(time)).await;
}
