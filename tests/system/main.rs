//! Tests of the whole connector, over real HTTP on loopback. They are one program, since each costs a long link.

mod files;
mod first_day;
mod harness;

mod api;
mod aws;
mod backends;
mod commands;
mod conformance;
mod deliveries;
mod desk;
mod doctor;
mod jobs;
mod logs;
mod network;
mod openapi;
mod operate;
mod peers;
mod reference;
mod serve;
mod soak;
mod sources;
mod stored;
mod sync;
mod tls;
