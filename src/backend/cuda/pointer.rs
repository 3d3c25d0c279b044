//! Typed addresses of device memory.

use bytemuck::{Pod, Zeroable};
use std::marker::PhantomData;

/// Where some `T`s lie on the GPU. In a struct of arguments it stands for a `T*`. The host never follows it.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub(crate) struct DevicePtr<T>(pub(super) u64, PhantomData<T>);

impl<T> DevicePtr<T> {
    pub const NULL: Self = Self::at(0);

    pub(super) const fn at(address: u64) -> Self {
        Self(address, PhantomData)
    }

    pub fn is_null(&self) -> bool {
        self.0 == 0
    }

    /// The address `count` values on.
    pub fn add(self, count: usize) -> Self {
        Self::at(self.0 + (count * size_of::<T>()) as u64)
    }

    pub fn cast<U>(self) -> DevicePtr<U> {
        DevicePtr::at(self.0)
    }
}
