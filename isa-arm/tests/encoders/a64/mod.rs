//! Every A64 instruction, with every register in every field, and both sides of every limit.

mod integer;
mod memory;
mod vector;

use std::fmt::Debug;

use farrier_isa_arm::a64::encoder::*;

use crate::binutils::Sheet;

const WIDTHS: [(Width, char); 2] = [(Width::W, 'w'), (Width::X, 'x')];

/// A field's register by number.
trait Numbered: Register {
    fn nth(number: u8) -> Self;
}

macro_rules! numbered {
    ($($field:ty: $last:expr, $others:ident;)*) => {$(
        impl Numbered for $field {
            fn nth(number: u8) -> Self {
                if number == 31 { $last.into() } else { $others::new(number).into() }
            }
        }
    )*};
}

numbered! { OrZero: Zero, X; OrSp: Sp, X; Data: Zero, V; V: V::new(31), V; }

/// An [`Op`] with any set of fields.
trait AnyOp: Copy {
    /// Encodes it, and replaces `$d`, `$n`, `$m` and `$a` in its text.
    fn with(self, numbers: [u8; 4], text: &mut String) -> u32;
}

macro_rules! any_op {
    ($($op:ty: $($field:ident $position:literal),*;)*) => {$(
        impl<$($field: Numbered),*> AnyOp for $op {
            fn with(self, _numbers: [u8; 4], _text: &mut String) -> u32 {
                self.encode($(name::<$field>($position, _numbers[$position], _text)),*)
            }
        }
    )*};
}

any_op! {
    Op: ;
    Op<D>: D 0;
    Op<Absent, N>: N 1;
    Op<D, N>: D 0, N 1;
    Op<Absent, N, M>: N 1, M 2;
    Op<D, N, M>: D 0, N 1, M 2;
    Op<D, N, Absent, A>: D 0, N 1, A 3;
    Op<D, N, M, A>: D 0, N 1, M 2, A 3;
}

/// Register 31 is named as the field's type says, so the assembler checks the types too.
fn name<F: Numbered>(position: usize, number: u8, text: &mut String) -> F {
    let field = ["$d", "$n", "$m", "$a"][position];
    if number == 31 {
        let (x, w) = if F::TAKES_ZERO { ("xzr", "wzr") } else { ("sp", "wsp") };
        *text = text.replace(&format!("x{field}"), x).replace(&format!("w{field}"), w);
    }
    *text = text.replace(field, &number.to_string());
    F::nth(number)
}

#[derive(Default)]
struct Lines {
    sheet: Sheet,
    count: usize,
}

impl Lines {
    /// With the next registers in turn.
    fn once(&mut self, mut text: String, op: impl AnyOp) {
        self.count += 1;
        let word = op.with([0, 7, 13, 22].map(|step| ((self.count + step) % 32) as u8), &mut text);
        self.sheet.add(text, word);
    }

    /// With each register in each field.
    fn all(&mut self, text: String, op: impl AnyOp) {
        (0..32).for_each(|_| self.once(text.clone(), op));
    }

    /// With the multiples of `step` at and near the ends of a range. Those beyond must be refused.
    fn range<T: AnyOp>(
        &mut self,
        text: &str,
        [least, most, step]: [i64; 3],
        op: impl Fn(i64) -> Option<T>,
    ) {
        for value in [least, least + step, 0, step, most - step, most] {
            self.all(text.replace("$i", &value.to_string()), op(value).unwrap());
        }
        for value in [least - step, most + step].into_iter().chain((step > 1).then_some(most - 1)) {
            assert!(op(value).is_none(), "{text} with {value}");
        }
    }

    fn check(self) {
        self.sheet.check("aarch64-linux-gnu", ".arch armv8-a");
    }
}

fn lower(name: impl Debug) -> String {
    format!("{name:?}").to_lowercase()
}
