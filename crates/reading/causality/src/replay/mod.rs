//! Replaying a run with changes, to predict its time.
//!
//! A [`Script`] has each location's dependencies and calls in order. These cut its time into
//! segments. A [`Scenario`] makes some segments shorter, and each dependency then holds its waiter up
//! for as long as its cause needs.
//!
//! One segment is too short for samples to say what is in it. Were each given the sample nearest to
//! it, the ranks would gain at different times, and lose it all again at the next barrier. So like
//! segments form a class, and all get the class's mix of call paths.

mod actor;
mod engine;
mod history;
mod mix;
mod scenario;
mod script;
mod segments;
mod steps;

pub use mix::{Phase, Totals};
pub use scenario::{Scaling, Scenario};
pub use script::Script;
pub(crate) use steps::Writer;
