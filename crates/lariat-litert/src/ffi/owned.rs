//! Ownership of native objects.

use super::api::Object;
use super::{Api, Native};

/// A native object that is not null, with the function that frees it.
pub struct Owned {
    pub raw: Object,
    delete: unsafe extern "C" fn(Object),
}

impl Owned {
    /// # Safety
    /// `raw` is null, or a new object of the type that `delete` frees.
    pub unsafe fn new(
        api: &Api,
        raw: Object,
        delete: unsafe extern "C" fn(Object),
    ) -> Native<Self> {
        if raw.is_null() { Err(api.take_error()) } else { Ok(Self { raw, delete }) }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: promised to `new`.
        unsafe { (self.delete)(self.raw) }
    }
}
