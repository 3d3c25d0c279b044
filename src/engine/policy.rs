//! When `--device auto` starts the GPU, and which jobs it sends there. Arithmetic only: no clocks, no devices.

/// What the GPU costs, in seconds, as measured on the slower of some H100 and H200 machines with 16 cores and PCIe 5.
mod cost {
    /// Starting the driver, making a context and checking the texture unit.
    pub const START: f64 = 0.45;
    /// Loading a batch's kernels, and allocating and pinning for its first groups.
    pub const FIRST_GROUPS: f64 = 0.2;
    /// Compiling a batch's kernels, where the driver has kept none.
    pub const COMPILING: f64 = 2.0;
    /// What a process that has touched the driver takes longer to exit.
    pub const EXIT: f64 = 0.2;
    /// The calling thread's time to move a byte in or out.
    pub const PER_BYTE: f64 = 0.15e-9;
    /// Launches and waits, for each job.
    pub const PER_JOB: f64 = 100e-6;
    /// Kernel time for each second of one CPU core.
    pub const PER_CPU_SECOND: f64 = 1.0 / 300.0;
    /// By how much a forecast gain must exceed the cost of trying, since forecasts are rough.
    pub const MARGIN: f64 = 1.5;
    /// How many seconds of measured work on each thread count as much as the plans' own estimates.
    pub const TRUST: f64 = 0.02;
    /// For this long a thread's jobs take several times as long as later ones, with page faults and stalls.
    pub const WARMING_UP: f64 = 0.05;
}

/// What of one job the GPU could do: its passes, and those codecs that it has.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// The plan's estimate for one core.
    pub cpu_seconds: f64,
    /// What would cross the bus, both ways.
    pub bytes: u64,
    /// How long the GPU takes to decode the file, however idle it is.
    pub latency: f64,
}

impl Work {
    /// How much of a group this job fills. Larger groups gain little, and take longer to pin memory for and to end a
    /// run with. But the longer a group has to be waited for, the more it must hold to keep the bus busy.
    pub fn share_of_group(&self) -> f64 {
        const MAX_FILES: f64 = 256.0;
        const BYTES: [f64; 2] = [12e6, 64e6];
        const BYTES_A_SECOND: f64 = 5e9;
        (self.bytes as f64 / (BYTES[0] + self.latency * BYTES_A_SECOND).min(BYTES[1])).max(1.0 / MAX_FILES)
    }
}

/// How far the GPU is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GpuState {
    Closed,
    /// For this many seconds so far, or loading a kernel.
    Opening(f64),
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Cpu,
    /// Open the GPU in the background for later jobs.
    CpuAndOpen,
    /// If it is not open yet, this job alone repays the wait.
    Gpu,
}

/// What a run has seen of its jobs. All sums are seconds of one core.
#[derive(Debug, Default)]
pub struct Policy {
    threads: usize,
    /// How long after its start the GPU takes its share of a batch.
    delay: f64,
    /// How much more work to learn nothing from.
    warming_up: f64,
    /// The jobs that were decided, and what the GPU would have saved on them.
    decided: usize,
    savings: f64,
    /// The jobs that the CPU finished: their estimates, their real times, and the times of their other codecs.
    finished: usize,
    estimated: f64,
    measured: f64,
    codecs: f64,
}

impl Policy {
    pub fn new(threads: usize, has_kernel_cache: bool) -> Self {
        let delay = cost::START + cost::FIRST_GROUPS + if has_kernel_cache { 0.0 } else { cost::COMPILING };
        Self { threads, delay, warming_up: cost::WARMING_UP * threads as f64, ..Self::default() }
    }

    /// Notes that the CPU took `measured` over `work`, and `codecs` over the rest of that job.
    pub fn observe(&mut self, work: Work, measured: f64, codecs: f64) {
        self.warming_up -= measured + codecs;
        if self.warming_up > 0.0 {
            return;
        }
        self.finished += 1;
        self.estimated += work.cpu_seconds;
        self.measured += measured;
        self.codecs += codecs;
    }

    /// Places a job that has `cores` to itself, with `jobs_left` not yet started.
    pub fn decide(&mut self, work: Work, cores: f64, jobs_left: usize, gpu: GpuState) -> Decision {
        let on_cpu = work.cpu_seconds * self.correction();
        // A worker waits once for its whole group, which near the end of a run is this job alone.
        let waiting = work.latency * work.share_of_group().max(1.0 / (jobs_left / self.threads).max(1) as f64).min(1.0);
        let on_gpu = cost::PER_JOB + work.bytes as f64 * cost::PER_BYTE + on_cpu * cost::PER_CPU_SECOND + waiting;
        let gain = on_cpu / cores - on_gpu;
        self.decided += 1;
        self.savings += gain.max(0.0) * cores;
        let entry_cost = match gpu {
            GpuState::Closed => (cost::START + cost::EXIT) * cost::MARGIN,
            GpuState::Opening(seconds) => (cost::START - seconds).max(cost::START / 2.0) * cost::MARGIN,
            GpuState::Open => 0.0,
        };
        if gain > entry_cost {
            Decision::Gpu
        } else if gpu == GpuState::Closed && self.forecast_gain(on_cpu, jobs_left) > cost::EXIT * cost::MARGIN {
            Decision::CpuAndOpen
        } else {
            Decision::Cpu
        }
    }

    /// How much slower this machine is than the plans assume.
    fn correction(&self) -> f64 {
        let trust = cost::TRUST * self.threads as f64;
        (self.measured + trust) / (self.estimated + trust)
    }

    /// The wall time saved if the GPU starts now and the jobs left are like those seen.
    fn forecast_gain(&self, on_cpu: f64, jobs_left: usize) -> f64 {
        let saving = self.savings / self.decided as f64;
        let whole_job = (self.estimated * self.correction() + self.codecs + on_cpu) / (self.finished + 1) as f64;
        let threads = self.threads as f64;
        // The CPU goes on while the driver starts, and the start takes one core from it.
        let done_meanwhile = self.delay * threads / whole_job.max(saving);
        ((jobs_left as f64 - done_meanwhile).max(0.0) * saving - self.delay) / threads
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SMALL: Work = Work { cpu_seconds: 0.0003, bytes: 1 << 19, latency: 0.0 };
    /// Sobel on 16 megapixels of RGB: copying it takes as long as doing it.
    const LIGHT: Work = Work { cpu_seconds: 0.012, bytes: 96 << 20, latency: 0.0 };
    /// Spline rotation of the same.
    const HEAVY: Work = Work { cpu_seconds: 0.6, bytes: 96 << 20, latency: 0.0 };

    #[test]
    fn one_ordinary_file_never_starts_the_gpu() {
        for work in [SMALL, LIGHT, HEAVY] {
            assert_eq!(Policy::new(16, true).decide(work, 16.0, 0, GpuState::Closed), Decision::Cpu);
        }
    }

    #[test]
    fn one_file_that_repays_the_start_uses_it() {
        let huge = Work { cpu_seconds: 30.0, bytes: 5 << 30, latency: 0.0 };
        assert_eq!(Policy::new(2, true).decide(huge, 2.0, 0, GpuState::Closed), Decision::Gpu);
        assert_eq!(Policy::new(64, true).decide(huge, 64.0, 0, GpuState::Closed), Decision::Cpu);
    }

    #[test]
    fn only_a_long_and_heavy_batch_opens_it() {
        let first = |work, jobs_left| Policy::new(16, true).decide(work, 1.0, jobs_left, GpuState::Closed);
        assert_eq!(first(HEAVY, 300), Decision::CpuAndOpen);
        assert_eq!(first(HEAVY, 8), Decision::Cpu);
        assert_eq!(first(LIGHT, 100_000), Decision::Cpu);
        assert_eq!(first(SMALL, 10_000), Decision::Cpu);
    }

    #[test]
    fn an_open_gpu_takes_only_what_is_cheaper_there() {
        let mut policy = Policy::new(16, true);
        assert_eq!(policy.decide(HEAVY, 1.0, 50, GpuState::Open), Decision::Gpu);
        assert_eq!(policy.decide(LIGHT, 1.0, 50, GpuState::Open), Decision::Cpu);
    }

    #[test]
    fn ordinary_jobs_do_not_wait_for_it() {
        let work = Work { cpu_seconds: 0.2, ..HEAVY };
        for seconds in [0.0, 0.29, 5.0] {
            assert_eq!(Policy::new(16, true).decide(work, 1.0, 300, GpuState::Opening(seconds)), Decision::Cpu);
        }
    }

    #[test]
    fn a_long_latency_is_only_worth_it_in_a_group() {
        let mask = Work { cpu_seconds: 0.001, bytes: 1 << 16, latency: 0.002 };
        let large = Work { cpu_seconds: 0.2, bytes: 12 << 20, latency: 0.07 };
        let decide = |work, cores, jobs_left| Policy::new(16, true).decide(work, cores, jobs_left, GpuState::Open);
        assert_eq!([decide(mask, 1.0, 1000), decide(mask, 1.0, 20)], [Decision::Gpu, Decision::Cpu]);
        assert_eq!([decide(large, 1.0, 0), decide(large, 16.0, 0)], [Decision::Gpu, Decision::Cpu]);
    }

    #[test]
    fn a_short_batch_does_not_open_it_for_slow_first_jobs_or_with_kernels_to_compile() {
        let (pgm, png) = (Work { cpu_seconds: 0.002, ..SMALL }, Work { cpu_seconds: 0.02, ..SMALL });
        let mut policy = Policy::new(16, true);
        for measured in [[0.09; 4], [0.04; 4], [0.01; 4]].as_flattened().repeat(2) {
            policy.observe(pgm, measured, 0.0);
            assert_eq!(policy.decide(pgm, 1.0, 1000, GpuState::Closed), Decision::Cpu);
        }
        let first = |has_cache, jobs_left| Policy::new(16, has_cache).decide(png, 1.0, jobs_left, GpuState::Closed);
        assert_eq!(first(false, 1000), Decision::Cpu);
        assert_eq!([first(true, 1000), first(false, 5000)], [Decision::CpuAndOpen; 2]);
    }

    #[test]
    fn measured_times_correct_the_estimates() {
        let mut slow_machine = Policy::new(16, true);
        (0..40).for_each(|_| slow_machine.observe(LIGHT, 0.1, 0.05));
        assert_eq!(slow_machine.decide(LIGHT, 1.0, 1000, GpuState::Closed), Decision::CpuAndOpen);
        let mut fast_machine = Policy::new(16, true);
        (0..40).for_each(|_| fast_machine.observe(HEAVY, 0.01, 0.05));
        assert_eq!(fast_machine.decide(HEAVY, 1.0, 1000, GpuState::Closed), Decision::Cpu);
    }
}
