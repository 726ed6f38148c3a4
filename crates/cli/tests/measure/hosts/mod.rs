//! Jobs on several hosts, which share nothing but a network file system.

mod cluster;
mod kills;
mod launchers;
mod slurm;
