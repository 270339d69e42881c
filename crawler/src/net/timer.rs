//! An attempt's timer, which is paused while it waits for the crawler's own limits.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

pub(crate) struct PausableTimer(watch::Sender<TimerState>);

#[derive(Clone, Copy)]
struct TimerState {
    accumulated: Duration,
    updated_at: Instant,
    pause_count: usize,
}

impl TimerState {
    fn elapsed(self) -> Duration {
        self.accumulated + if self.pause_count == 0 { self.updated_at.elapsed() } else { Duration::ZERO }
    }
}

struct PauseGuard<'a>(&'a PausableTimer);

impl Drop for PauseGuard<'_> {
    fn drop(&mut self) {
        self.0.add_pauses(-1);
    }
}

impl PausableTimer {
    pub(crate) fn start() -> Self {
        Self(watch::Sender::new(TimerState { accumulated: Duration::ZERO, updated_at: Instant::now(), pause_count: 0 }))
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.0.borrow().elapsed()
    }

    /// Runs `future` with the timer paused.
    pub(crate) async fn run_paused<T>(&self, future: impl Future<Output = T>) -> T {
        self.add_pauses(1);
        let _pause = PauseGuard(self);
        future.await
    }

    /// Runs `future`. Returns `None` if the timer advances by `timeout` first.
    pub(crate) async fn run_with_timeout<T>(&self, timeout: Duration, future: impl Future<Output = T>) -> Option<T> {
        let deadline = self.elapsed() + timeout;
        let mut receiver = self.0.subscribe();
        let expiry = async {
            loop {
                let state = *receiver.borrow_and_update();
                tokio::select! {
                    () = sleep(deadline.saturating_sub(state.elapsed())), if state.pause_count == 0 => break,
                    _ = receiver.changed() => {}
                }
            }
        };
        // The deadline is polled first, so that a stream which is always ready cannot starve it.
        tokio::select! {
            biased;
            () = expiry => None,
            output = future => Some(output),
        }
    }

    fn add_pauses(&self, delta: isize) {
        self.0.send_modify(|state| {
            let pause_count = state.pause_count.strict_add_signed(delta);
            *state = TimerState { accumulated: state.elapsed(), updated_at: Instant::now(), pause_count };
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn paused_time_does_not_count_toward_timeout() {
        let timer = PausableTimer::start();
        let future = async |seconds| {
            sleep(Duration::from_secs(seconds)).await;
            timer.run_paused(sleep(Duration::from_secs(100))).await;
            sleep(Duration::from_secs(seconds)).await;
        };
        assert!(timer.run_with_timeout(Duration::from_secs(5), future(2)).await.is_some());
        assert!(timer.run_with_timeout(Duration::from_secs(5), future(3)).await.is_none());
    }
}
