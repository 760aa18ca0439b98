//! What an assembler does about operands that do not fit, and its labels.

use farrier_asm::{Error, Label, Labels};

use super::{Assembler, Cond};

/// How an [`Assembler`] treats its operands.
pub trait Checks {
    /// Whether it looks at them at all.
    const IS_ON: bool;

    /// Whether the code is for 64-bit mode, or may be.
    fn is_64(&self) -> bool;

    /// Takes note that the instruction at `offset` has no encoding.
    fn refuse(&mut self, offset: usize);
}

/// Checks every operand, and keeps the first error for [`Assembler::finish`].
#[derive(Debug)]
pub struct Checked {
    labels: Labels,
    is_64: bool,
}

impl Checks for Checked {
    const IS_ON: bool = true;

    fn is_64(&self) -> bool {
        self.is_64
    }

    fn refuse(&mut self, offset: usize) {
        self.labels.fail(Error::Operand { offset });
    }
}

/// For the back end, whose operands fit by construction. Only a build with debug assertions looks.
#[derive(Debug)]
pub(crate) struct Trusted;

impl Checks for Trusted {
    const IS_ON: bool = cfg!(debug_assertions);

    fn is_64(&self) -> bool {
        true
    }

    fn refuse(&mut self, offset: usize) {
        panic!("an operand does not fit the instruction at offset {offset}");
    }
}

impl<'a> Assembler<'a, Trusted> {
    #[inline]
    pub(crate) fn trusted(code: &'a mut Vec<u8>) -> Self {
        Self { code, checks: Trusted }
    }
}

impl<'a> Assembler<'a> {
    /// An assembler that appends to `code`.
    pub fn new(code: &'a mut Vec<u8>) -> Self {
        Self { code, checks: Checked { labels: Labels::default(), is_64: true } }
    }

    /// The same for 32-bit mode. It also refuses the registers and sizes of 64-bit mode.
    pub fn new_32(code: &'a mut Vec<u8>) -> Self {
        Self { code, checks: Checked { labels: Labels::default(), is_64: false } }
    }

    /// A new label, not bound yet.
    pub fn label(&mut self) -> Label {
        self.checks.labels.label()
    }

    /// Binds `label` to the next instruction.
    pub fn bind(&mut self, label: Label) {
        self.checks.labels.bind(label, self.code.len());
    }

    /// A jump to a label within 2 GiB; without a condition, always taken.
    pub fn jump_to(&mut self, cond: Option<Cond>, label: Label) {
        match cond {
            Some(_) => self.relative::<6, _>(label, move |asm, distance| asm.jump(cond, distance)),
            None => self.relative::<5, _>(label, |asm, distance| asm.jump(None, distance)),
        }
    }

    /// A 2-byte jump to a label, from 128 bytes before its end to 127 after.
    pub fn jump_short_to(&mut self, cond: Option<Cond>, label: Label) {
        self.relative::<2, _>(label, move |asm, distance| asm.jump_short(cond, distance));
    }

    /// A call of a label within 2 GiB.
    pub fn call_to(&mut self, label: Label) {
        self.relative::<5, _>(label, |asm, distance| asm.call(distance));
    }

    /// Fills in the distances to labels, or gives the first error.
    pub fn finish(self) -> Result<(), Error> {
        self.checks.labels.finish(self.code)
    }

    /// An instruction of `BYTES` bytes, whose distance counts from its end.
    fn relative<const BYTES: usize, D: TryFrom<i64>>(
        &mut self,
        label: Label,
        write: impl Fn(&mut Assembler<'_, Trusted>, D) + Send + 'static,
    ) {
        self.checks.labels.emit_to(self.code, label, move |from_start: i64| {
            let (mut bytes, distance) = (Vec::new(), D::try_from(from_start - BYTES as i64).ok()?);
            write(&mut Assembler::trusted(&mut bytes), distance);
            <[u8; BYTES]>::try_from(bytes).ok()
        });
    }
}

impl<C: Checks> Assembler<'_, C> {
    /// Whether an instruction must be left out, since its operands do not fit. It becomes `ud2`.
    #[inline(always)]
    pub(super) fn refuses(&mut self, fits: bool) -> bool {
        let refuses = C::IS_ON && !fits;
        if refuses {
            self.checks.refuse(self.code.len());
            self.undefined();
        }
        refuses
    }

    /// The same for its registers and size.
    #[inline(always)]
    pub(super) fn refuses_registers(&mut self, exist: bool, need_64_bit_mode: bool) -> bool {
        self.refuses(exist && (self.checks.is_64() || !need_64_bit_mode))
    }
}
