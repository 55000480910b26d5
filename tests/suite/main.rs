//! The workbook's end-to-end tests. They are one program, so that they link once.
//!
//! They use the simulator and the pinned NVRTC, and so give the same results on every machine.

#[cfg(target_os = "linux")]
mod attention;
mod basics;
mod bench;
mod book;
mod burn;
mod cases;
mod characters;
mod distributed;
mod encodings;
mod estimates;
mod feedback;
mod goals;
mod headers;
mod histogram;
#[cfg(target_os = "linux")]
mod hopper;
#[cfg(target_os = "linux")]
mod installations;
mod instructions;
mod interface;
mod matmul;
mod mistakes;
mod nbody;
mod nbody_compare;
#[cfg(target_os = "linux")]
mod programs;
mod reports;
#[cfg(target_os = "linux")]
mod runtime;
#[cfg(target_os = "linux")]
mod scan;
mod sectors;
#[cfg(target_os = "linux")]
mod show;
mod simulation_advice;
mod simulation_files;
mod simulation_inputs;
mod simulation_physics;
mod simulation_quad;
mod simulation_stages;
mod simulator;
mod solutions;
mod sorting;
#[cfg(target_os = "linux")]
mod sparse;
#[cfg(target_os = "linux")]
mod stencil;
mod support;
mod techniques;
mod tool;
#[cfg(target_os = "linux")]
mod trials;
#[cfg(target_os = "linux")]
mod usage;
mod utilization;
