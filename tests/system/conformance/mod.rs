//! `equitri check`, against our follower and against faulty ones.

mod faulty;
mod follower;
mod ours;
mod run;
