//! `equitri check`, against our follower and faulty ones, and against masters with habits.

mod faulty;
mod follower;
mod habits;
mod master;
mod ours;
mod run;
