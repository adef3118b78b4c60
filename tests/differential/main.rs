//! Compares gpusim with a real GPU, and with its recorded answers, on generated inputs.
//!
//! The GPU's answers to a sample are kept in `recordings`, so a plain `cargo test` checks them with no GPU. It also
//! fails if a generator no longer makes the inputs that were recorded.
//!
//! - `instructions` runs 3,498 forms, each on 2,048 threads: every pair of 32 edge values, and random operands. Results
//!   must agree bit for bit, or for `.approx` and `.full` forms within the ISA's error. Through ptxas every form must
//!   give the H100's bits on sm_90. On sm_75 and sm_86 so must each that the chip has, but for under one in forty that
//!   gpusim refuses.
//! - `programs` runs whole kernels, and compares all of memory with what a separate evaluator says. gpusim runs each
//!   six times: with no register cap, a random one and the lowest, on sm_90 and on a lockstep chip, timed or functional
//!   at random. Through ptxas they run on sm_75, sm_80, sm_86 and sm_90, with and without a cap.
//! - `patterns` compares one warp's loads and stores with Nsight Compute's sectors and shared wavefronts.
//!
//! # Running
//!
//! ```sh
//! cargo test --test differential                                                 # the recordings, and 400 programs
//! GPUSIM_SEED=1000 GPUSIM_CASES=5000 cargo test --test differential their_trees  # other programs
//! cargo test --test differential -- --ignored assembled                          # through ptxas, with no GPU
//! cargo test --features hardware --test differential -- --ignored --skip assembled --test-threads 1 --nocapture
//! ```
//!
//! The last compares with your GPU, which must be of compute capability 9.0, with `ptxas` and `ncu` on the path. The
//! two variables apply to it too; for `instructions`, a case is one draw of operands for every form. To record again,
//! run it and copy `target/tmp/differential/*.txt` to `recordings`. To add forms, edit `tools/instructions/forms.py`,
//! run `list.py` beside it, and record again.
//!
//! A program that differs is shrunk and saved as `target/tmp/differential/program-SEED.ptx`. A form or a pattern that
//! differs is printed with its operands or addresses.
//!
//! # Results
//!
//! An H100 80GB HBM3, with driver 580.178 and ptxas 13.0.88, showed no difference in 3 draws of every form, in 6,060
//! programs (seeds 0 to 4859 and 5400 to 6599), or in 555 patterns. The first draw, 600 programs and all the patterns
//! are recorded.
//!
//! ptxas has faults of its own. Ten of those programs give other outputs at `-O3` than at `-O0`, and about one in five
//! hundred crashes it. Such a program is saved, and judged at `-O0`. Seed 4853 makes an illegal access on the card at
//! `-O3` alone, which ends a live run: start after it.
//!
//! Through ptxas 13.0.88 and gpusim, the 4,720 programs that are run of seeds 0 to 4799 all agree with their trees. Two
//! more crash ptxas, one is left out as miscompiled, and the rest use `redux` and fall to sm_75, which lacks it.
//!
//! # Not covered
//!
//! - The programs use no tensor, texture or asynchronous instructions, and no lane waits on another's store.
//! - `ldmatrix`, `stmatrix`, `wmma.store`, `cp.async` and the forms of sm_1x have no live test here.
//! - The patterns check sm_90's rules only, and not atomics.

#[cfg(feature = "hardware")]
mod gpu;
mod instructions;
mod job;
mod patterns;
mod programs;
mod support;
