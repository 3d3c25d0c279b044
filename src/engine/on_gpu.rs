//! Groups of requests on the GPU.

use super::budget::Share;
use super::devices::Load;
use super::task::Task;
use super::worker::{Run, contained};
use std::borrow::Cow;

#[derive(Default)]
pub(super) struct Group<'a> {
    tasks: Vec<(Task, Share<'a>)>,
}

impl<'a> Group<'a> {
    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// Returns whether the group is full.
    pub fn add(&mut self, _: &Run, task: Task, share: Share<'a>) -> bool {
        self.tasks.push((task, share));
        true
    }
}

impl Task {
    pub fn bytes_in_group(&self) -> u64 {
        self.whole_bytes()
    }
}

impl Run<'_> {
    pub fn gpu_is_busy(&self) -> bool {
        self.groups_on_gpu.load(std::sync::atomic::Ordering::Relaxed) >= 8
    }

    pub fn run_group(&self, group: &mut Group) {
        for (mut task, _share) in group.tasks.drain(..) {
            let made = task.decode().and_then(|image| {
                let device = self.engine.devices.gpu(self.observer)?;
                let gpu = device.as_gpu().expect("it is a GPU");
                let run = |job: &super::task::Job| {
                    crate::graph::gpu::run(gpu, job.graph().passes, &image.stored, gpu.settings)
                };
                Ok((task.jobs.iter().map(run).collect::<Result<Vec<_>, _>>()?, device.name(), image))
            });
            match made {
                Err(error) if self.engine.devices.falls_back(&error, self.observer) => {
                    let route = self.widest_cpu_route(&task);
                    self.run_on_cpu(task, &route, Load { cores: 1.0, requests_left: 0 });
                }
                Err(error) => self.fail(task.jobs, &error),
                Ok((made, name, image)) => {
                    for (mut job, (made, _)) in task.jobs.into_iter().zip(made) {
                        let result = contained(|| {
                            job.check_replacing(&task.origin)?;
                            let expected = job.run_reference(&task.origin, &image.stored)?;
                            job.note_maker(name.clone(), true);
                            self.conclude(&mut job, &task.origin, Cow::Owned(made), expected)
                        });
                        self.finish(job, result);
                    }
                }
            }
        }
    }
}
