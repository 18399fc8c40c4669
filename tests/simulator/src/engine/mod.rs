//! The whole connector, with its real routes, engine and store, in a world that a seed decides.
//!
//! - `deployment` plays AWS: the table, the queues, the schedule, and functions that stall and die.
//! - `outside` is what the connector calls: the peers, and an ERP that is joined by targets or as a backend.
//! - `people` work on the tasks at both ends, read the feed, and operate the connector.
//! - `checks` judge the run by what those have seen. They use nothing of the product but its API.

mod calm;
mod checks;
mod deployment;
mod outside;
mod people;
mod record;
#[cfg(test)]
mod scenes;
mod script;
mod setup;
mod tally;
mod tasks;
#[cfg(test)]
mod tests;
mod world;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Once;

pub use deployment::Planted;
pub use record::{Occurrence, Promise, Run};
use setup::Setup;
pub use tally::Tally;
use tokio::runtime::Builder;
use tokio::task::LocalSet;
use world::World;

thread_local! {
    /// The connector catches its own panics, so only a hook sees them all.
    static PANICS: Cell<u32> = const { Cell::new(0) };
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Keep a line for each thing that happens.
    pub tells_story: bool,
    pub planted: Option<Planted>,
}

/// Plays one run on this thread, under a paused clock.
pub fn run(seed: u64, options: Options) -> Run {
    count_panics();
    PANICS.set(0);
    within(
        seed,
        options,
        |_| {},
        async |world| {
            match world.setup.is_calm {
                true => calm::play(world).await,
                false => script::play(world).await,
            }
            checks::judge(world).await;
            if PANICS.get() > 0 {
                world.record.violate(Promise::NoError, "something has panicked");
            }
            world.record.finish()
        },
    )
}

/// Deploys a connector in the seed's world, as `adjust` leaves that, and lets `play` act in it.
fn within<T>(
    seed: u64,
    options: Options,
    adjust: impl FnOnce(&mut Setup),
    play: impl AsyncFnOnce(&Rc<World>) -> T,
) -> T {
    let runtime = Builder::new_current_thread().enable_time().start_paused(true).build().expect("it needs no I/O");
    LocalSet::new().block_on(&runtime, async {
        let (world, arrivals) = World::new(seed, options, adjust);
        record::copy_warnings(&world.record);
        deployment::start(&world, arrivals);
        play(&world).await
    })
}

fn count_panics() {
    static HOOKED: Once = Once::new();
    HOOKED.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            PANICS.set(PANICS.get() + 1);
            usual(panic);
        }));
    });
}
