//! What release 0.1.0 promised still holds: its library items, its commands and flags, and its files.

#[expect(dead_code, reason = "it also serves the other commands' tests")]
#[path = "../cli/support.rs"]
mod cli;
mod commands;
mod configs;
mod launch_files;
mod library;
mod measurements;
mod report_types;
mod reports;
mod support;
mod sweeps;

/// Fails to compile unless each of the types has all of the traits.
macro_rules! implement {
    ($($type:ty),+: $($bounds:tt)+) => {
        const _: fn() = || {
            fn check<T: $($bounds)+>() {}
            $(check::<$type>();)+
        };
    };
}

/// Fails to compile unless the struct has these public fields, of exactly these types.
macro_rules! fields {
    ($struct:ty { $($field:ident: $type:ty),+ $(,)? }) => {
        const _: fn(&mut $struct) = |value| {
            $(let _: *mut $type = &raw mut value.$field;)+
        };
    };
}

/// Fails to compile unless a user can write each of these variants with no fields.
macro_rules! variants {
    ($enum:ident { $($variant:ident),+ $(,)? }) => {
        const _: fn() = || {
            $(let _: $enum = $enum::$variant;)+
        };
    };
}

use {fields, implement, variants};
