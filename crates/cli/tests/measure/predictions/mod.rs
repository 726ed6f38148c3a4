//! `what-if`, the efficiencies and `scaling`, on real programs.

mod efficiency;
mod reality;
mod scaling;
