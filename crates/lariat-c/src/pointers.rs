//! A caller's pointers, as references. What can be checked about one is checked.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};

use crate::status::{Failure, Result};

/// # Safety
/// `pointer` is null, or a NUL-terminated string that stays unchanged for `'a`.
pub unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Result<&'a str> {
    check(name, pointer)?;
    // SAFETY: the caller's promise, with null ruled out.
    let text = unsafe { CStr::from_ptr(pointer) }.to_str();
    text.map_err(|error| Failure::invalid(name, format!("it is not UTF-8: {error}")))
}

/// # Safety
/// `pointer` is null, or points to `count` items that stay unchanged for `'a`.
pub unsafe fn items<'a, T>(name: &str, pointer: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    check_items(name, pointer, count)?;
    // SAFETY: the caller's promise, with null, misalignment and an impossible size ruled out.
    Ok(unsafe { std::slice::from_raw_parts(pointer, count) })
}

/// Room for results, which holds defaults until the call has them.
///
/// # Safety
/// `pointer` is null, or has room for `count` items and is used by nothing else for `'a`.
pub unsafe fn items_mut<'a, T: Default>(
    name: &str,
    pointer: *mut T,
    count: usize,
) -> Result<&'a mut [T]> {
    if count == 0 {
        return Ok(&mut []);
    }
    check_items(name, pointer, count)?;
    // SAFETY: the caller's promise, with the same ruled out as in `items`. The writes initialise them.
    unsafe {
        (0..count).for_each(|index| pointer.add(index).write(T::default()));
        Ok(std::slice::from_raw_parts_mut(pointer, count))
    }
}

/// The place for a result, which holds the default until the call has one.
///
/// # Safety
/// `pointer` is null, or is valid to write to and used by nothing else for `'a`.
pub unsafe fn output<'a, T: Default>(name: &str, pointer: *mut T) -> Result<&'a mut T> {
    check(name, pointer)?;
    // SAFETY: the caller's promise, with null ruled out. The write initialises it.
    unsafe {
        pointer.write(T::default());
        Ok(&mut *pointer)
    }
}

fn check_items<T>(name: &str, pointer: *const T, count: usize) -> Result {
    check(name, pointer)?;
    // A negative count from a signed type arrives as one of these.
    let impossible = |_| Failure::misuse(format!("{name} cannot have a length of {count}"));
    std::alloc::Layout::array::<T>(count).map(drop).map_err(impossible)
}

fn check<T>(name: &str, pointer: *const T) -> Result {
    match (pointer.is_null(), pointer.is_aligned()) {
        (true, _) => Err(Failure::misuse(format!("{name} is null"))),
        (_, false) => Err(Failure::misuse(format!("{name} is not aligned"))),
        _ => Ok(()),
    }
}
