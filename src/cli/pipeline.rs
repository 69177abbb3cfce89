//! Working on a stream of items on several threads, and passing the results on in order.
//!
//! Each thread takes an item, works on it and passes on what is ready. No thread only reads or
//! only writes, so none has to be woken for each item.

use std::collections::VecDeque;
use std::io;
use std::iter::{Enumerate, Fuse};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, mpsc};

/// How many bytes of results may wait for an earlier one. This keeps memory flat.
const MAX_WAITING: usize = 4 << 20;

const UNPOISONED: &str = "a panic ends the pipeline";

struct Pipeline<I, S> {
    items: Mutex<Enumerate<Fuse<I>>>,
    results: Mutex<Results<S>>,
    has_room: Condvar,
}

struct Results<S> {
    sink: S,
    /// The number of the item whose result is passed on next.
    next: usize,
    /// The results from that one on, as far as they are ready, and their total length.
    waiting: VecDeque<Option<String>>,
    bytes: usize,
}

/// Gives `sink` the result of each item, in order, and before it asks for an item that is not
/// there yet. Each of the `threads` has a worker of its own, and all stop if `sink` fails.
pub fn run<T, W: FnMut(T) -> String + Send + 'static>(
    threads: usize,
    items: impl Iterator<Item = T> + Send + 'static,
    new_worker: impl Fn() -> W,
    sink: impl FnMut(&str) -> io::Result<()> + Send + 'static,
) -> io::Result<()> {
    let pipeline = Arc::new(Pipeline {
        items: Mutex::new(items.fuse().enumerate()),
        results: Mutex::new(Results { sink, next: 0, waiting: VecDeque::new(), bytes: 0 }),
        has_room: Condvar::new(),
    });
    // The threads are not joined, since after a failure one may be waiting for input for ever.
    let (report, endings) = mpsc::channel();
    for _ in 0..threads {
        let (pipeline, worker, report) = (pipeline.clone(), new_worker(), report.clone());
        let work = move || report.send(catch_unwind(AssertUnwindSafe(|| pipeline.work(worker))));
        std::thread::Builder::new().spawn(work)?;
    }
    endings
        .iter()
        .take(threads)
        .try_for_each(|end| end.unwrap_or_else(|panic| resume_unwind(panic)))
}

impl<I: Iterator, S: FnMut(&str) -> io::Result<()>> Pipeline<I, S> {
    fn work(&self, mut worker: impl FnMut(I::Item) -> String) -> io::Result<()> {
        loop {
            let Some((number, item)) = self.items.lock().expect(UNPOISONED).next() else {
                return Ok(());
            };
            let result = worker(item);
            let mut results = self.results.lock().expect(UNPOISONED);
            let was_full = results.is_full();
            results.add(number, result)?;
            if was_full {
                self.has_room.notify_all();
            }
            drop(self.has_room.wait_while(results, |results| results.is_full()));
        }
    }
}

impl<S: FnMut(&str) -> io::Result<()>> Results<S> {
    fn is_full(&self) -> bool {
        self.bytes > MAX_WAITING
    }

    fn add(&mut self, number: usize, result: String) -> io::Result<()> {
        let position = number - self.next;
        self.waiting.resize(self.waiting.len().max(position + 1), None);
        self.bytes += result.len();
        self.waiting[position] = Some(result);
        while let Some(Some(ready)) = self.waiting.pop_front_if(|first| first.is_some()) {
            (self.next, self.bytes) = (self.next + 1, self.bytes - ready.len());
            (self.sink)(&ready)?;
        }
        Ok(())
    }
}
