//! A row of the tables in `methods`, from which both the reader and the schema are made.

use lariat::Result;
use schemars::{Schema, SchemaGenerator};

use crate::call::Call;
use crate::started::Started;

/// A method that is called on a `T`.
pub struct Method<T> {
    pub name: &'static str,
    pub required: &'static [Field],
    pub optional: &'static [Field],
    pub result: Describe,
    pub run: fn(&T, Call) -> Result<Started>,
}

pub type Describe = fn(&mut SchemaGenerator) -> Schema;
pub type Field = (&'static str, Describe);

/// Writes a [`Method`] from `"name"(target; required fields; optional fields) -> Result { work }`.
/// A field's `=> function` converts its value as soon as it has been read.
macro_rules! method {
    ($name:literal(
        $target:tt
        $(; $($required:ident: $required_type:ty $(=> $convert:path)?),*
        $(; $($optional:ident: $optional_type:ty $(=> $convert_optional:path)?),*)?)?
    ) -> $result:ty $work:block) => {
        Method {
            name: $name,
            required: &[$($(
                (stringify!($required), SchemaGenerator::subschema_for::<$required_type>)
            ),*)?],
            optional: &[$($($(
                (stringify!($optional), SchemaGenerator::subschema_for::<$optional_type>)
            ),*)?)?],
            result: SchemaGenerator::subschema_for::<$result>,
            run: |$target, mut call| {
                let timeout = call.timeout()?;
                $($(
                    let $required: $required_type = call.fields.require(stringify!($required))?;
                    $(let $required = $convert($required, &mut call.buffers)?;)?
                )*
                $($(
                    let $optional: $optional_type = call.optional(stringify!($optional))?;
                    $(let $optional = $convert_optional($optional, &mut call.buffers)?;)?
                )*)?)?
                call.start::<$result, _>(timeout, || $work)
            },
        }
    };
}

pub(crate) use method;
