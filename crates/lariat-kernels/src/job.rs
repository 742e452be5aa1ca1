//! Shares a kernel's tasks among threads.
//!
//! Tasks come in phases, and one starts only when all of the earlier phases are done. A thread waits
//! for tasks and never for other threads, so any number of them can join or leave at any time.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::product::PreparedColumns;
use crate::simd::{Simd, with_simd};
use crate::{Level, Output};

/// Floats in a cache line.
pub const LINE: usize = 16;
/// After this many, the awaited task's thread has probably lost its core.
const SPINS_BEFORE_YIELD: usize = 1 << 12;

/// What a kernel needs.
#[derive(Default)]
pub struct Plan {
    /// The tasks of each phase.
    pub tasks: [usize; 3],
    /// Floats of scratch memory that the threads share.
    pub shared: usize,
    /// Floats of it for each thread.
    pub local: usize,
}

pub struct Task<'a> {
    pub phase: usize,
    pub index: usize,
    pub shared: &'a Output<'a>,
    /// It starts at a cache line, and holds whatever an earlier task left.
    pub local: &'a mut [f32],
    /// A task of more than a millisecond polls this, and returns if it is true.
    pub stop: &'a dyn Fn() -> bool,
}

pub trait Kernel: Sync {
    fn run<S: Simd>(&self, simd: S, task: Task);
}

type Run<'a> = Box<dyn Fn(Task) + Sync + 'a>;

/// One operation, which is done once.
pub struct Job<'a> {
    run: Run<'a>,
    plan: Plan,
    /// What it leaves in the workspace, if a later job could use that.
    pub(crate) prepared: Option<PreparedColumns<'a>>,
    claimed: AtomicUsize,
    finished: AtomicUsize,
}

/// Scratch memory that the threads of a job share.
#[derive(Default)]
pub struct Workspace(Vec<UnsafeCell<f32>>);

// SAFETY: only `Job::work` touches the cells of a shared one, and its tasks keep apart.
unsafe impl Sync for Workspace {}

thread_local! {
    static LOCAL: Cell<Vec<f32>> = const { Cell::new(Vec::new()) };
}

impl Workspace {
    /// Makes room for `job`. It returns false if there is no memory for that.
    #[must_use]
    pub fn reserve(&mut self, job: &Job) -> bool {
        let floats = job.plan.shared + LINE;
        if self.0.len() < floats {
            if self.0.try_reserve_exact(floats - self.0.len()).is_err() {
                return false;
            }
            self.0.resize_with(floats, UnsafeCell::default);
        }
        true
    }
}

impl<'a> Job<'a> {
    pub(crate) fn new(level: Level, plan: Plan, kernel: impl Kernel + 'a) -> Self {
        let run: Run = Box::new(move |task| with_simd!(level, simd => kernel.run(simd, task)));
        Self { run, plan, prepared: None, claimed: 0.into(), finished: 0.into() }
    }

    /// Whether it writes to the workspace.
    pub fn uses_workspace(&self) -> bool {
        self.plan.shared > 0
    }

    /// Skips preparing its input if `earlier` prepares the same one in the same way. The result is
    /// right only if `earlier` is the last to use the workspace, and the input has not changed since.
    pub fn follow(&mut self, earlier: &Self) {
        if self.prepared.is_some() && self.prepared == earlier.prepared {
            self.plan.tasks[1] = 0;
        }
    }

    /// Does the job on this thread. It returns false if there is no memory for it. Once `stop`
    /// returns true it must stay so, and the output is then undefined.
    #[must_use]
    pub fn run(self, workspace: &mut Workspace, stop: &dyn Fn() -> bool) -> bool {
        // SAFETY: the exclusive borrow keeps other jobs out of the workspace.
        workspace.reserve(&self).then(|| unsafe { self.work(workspace, stop) }).is_some()
    }

    /// Does tasks until none is left to start. The job is done when every thread has returned.
    /// `stop` is as in [`run`](Self::run).
    ///
    /// # Safety
    /// All of its threads pass the same workspace, and no other job uses that meanwhile.
    ///
    /// # Panics
    /// If the workspace was not reserved for it.
    pub unsafe fn work(&self, workspace: &Workspace, stop: &dyn Fn() -> bool) {
        let cells = &workspace.0[floats_to_line(workspace.0.as_ptr().addr())..][..self.plan.shared];
        // SAFETY: the cells may be written through a shared borrow, and the caller keeps other jobs out.
        let shared =
            unsafe { Output::from_raw(cells.as_ptr().cast_mut().cast(), size_of_val(cells)) };
        let mut memory = LOCAL.take();
        if memory.len() < self.plan.local + LINE {
            memory = vec![0.0; self.plan.local + LINE];
        }
        let skipped = floats_to_line(memory.as_ptr().addr());
        while let Some((phase, index)) = self.claim() {
            let local = &mut memory[skipped..][..self.plan.local];
            (self.run)(Task { phase, index, shared: &shared, local, stop });
            self.finished.fetch_add(1, Ordering::Release);
            if stop() {
                break;
            }
        }
        LOCAL.set(memory);
    }

    /// The next task, once it may start.
    fn claim(&self) -> Option<(usize, usize)> {
        let (number, mut earlier) = (self.claimed.fetch_add(1, Ordering::Relaxed), 0);
        for (phase, tasks) in self.plan.tasks.into_iter().enumerate() {
            if number < earlier + tasks {
                let mut spins = 0;
                while self.finished.load(Ordering::Acquire) < earlier {
                    spins += 1;
                    if spins < SPINS_BEFORE_YIELD {
                        std::hint::spin_loop()
                    } else {
                        std::thread::yield_now()
                    }
                }
                return Some((phase, number - earlier));
            }
            earlier += tasks;
        }
        None
    }
}

fn floats_to_line(address: usize) -> usize {
    address.wrapping_neg() / 4 % LINE
}
