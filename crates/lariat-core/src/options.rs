//! Tells which options a caller has set, so that a backend can be held to those that it declares.

/// A struct of options or settings.
pub trait Options {
    /// The name of each.
    fn names() -> Vec<&'static str>;

    /// The names of those that differ from their defaults.
    fn given(&self) -> Vec<&'static str>;
}

/// Implements [`Options`]. It takes the struct apart field by field, so a new field does not
/// compile until it is listed, and is then refused by every backend until one declares it.
macro_rules! options {
    ($type:ty { $($field:ident),* $(,)? } $(including $nested:ident: $nested_type:ty)?) => {
        impl $crate::Options for $type {
            fn names() -> Vec<&'static str> {
                [vec![$(stringify!($field)),*], $(<$nested_type as $crate::Options>::names())?].concat()
            }

            fn given(&self) -> Vec<&'static str> {
                let (Self { $($field,)* $($nested)? }, default) = (self, Self::default());
                let fields = [$((stringify!($field), *$field != default.$field)),*];
                let own = fields.into_iter().filter_map(|(name, is_set)| is_set.then_some(name));
                own $(.chain($crate::Options::given($nested)))?.collect()
            }
        }
    };
}

pub(crate) use options;
