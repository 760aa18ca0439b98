//! The C extension. Compression looks only at a finished word, so nothing else knows its rules.

use super::{Op, Width, Word, fits, scatter};

const SP: u32 = 2;

/// Where the 6-bit immediates go.
const SMALL: [(u32, u32, u32); 2] = [(5, 5, 12), (4, 0, 2)];

/// The number of a register among the eight that three bits can name.
#[inline]
fn rvc_register(register: u32) -> Option<u32> {
    (register >> 3 == 1).then_some(register & 7)
}

#[inline]
fn small(value: i32) -> Option<u32> {
    fits(value.into(), 6).then(|| scatter(value, SMALL))
}

impl Word {
    /// The 16-bit instruction that does the same, if there is one.
    #[inline]
    pub fn compressed(self, width: Width) -> Option<u16> {
        let half = match self.0 & 0x7f {
            0x13 => self.compress_immediate(),
            0x1b if self.function() == 0 && self.is_in_place() => {
                Some(0x2001 | self.destination() << 7 | small(self.0 as i32 >> 20)?)
            }
            0x33 | 0x3b => self.compress_registers(),
            0x03 | 0x07 | 0x23 | 0x27 => self.compress_access(width),
            0x37 | 0x63 | 0x67 | 0x6f => self.compress_rarer(),
            _ => None,
        };
        half.map(|half| half as u16)
    }

    #[inline]
    fn destination(self) -> u32 {
        self.0 >> 7 & 31
    }

    #[inline]
    fn function(self) -> u32 {
        self.0 >> 12 & 7
    }

    #[inline]
    fn first(self) -> u32 {
        self.0 >> 15 & 31
    }

    #[inline]
    fn second(self) -> u32 {
        self.0 >> 20 & 31
    }

    #[inline]
    fn is_in_place(self) -> bool {
        self.destination() == self.first() && self.first() != 0
    }

    #[inline]
    fn compress_immediate(self) -> Option<u32> {
        let (to, value) = (self.destination(), self.0 as i32 >> 20);
        let count = scatter(value, SMALL);
        Some(match (self.function(), value >> 6) {
            (0, _) => return self.compress_sum(value),
            _ if !self.is_in_place() => return None,
            (7, _) => 0x8801 | rvc_register(to)? << 7 | small(value)?,
            _ if count == 0 => return None,
            (1, 0) => 0x0002 | to << 7 | count,
            (5, 0) => 0x8001 | rvc_register(to)? << 7 | count,
            (5, 0x10) => 0x8401 | rvc_register(to)? << 7 | count,
            _ => return None,
        })
    }

    #[inline]
    fn compress_sum(self, value: i32) -> Option<u32> {
        let (to, from) = (self.destination(), self.first());
        Some(match (to, from) {
            (0, 0) if value == 0 => 0x0001,
            (0, _) => return None,
            (_, 0) => 0x4001 | to << 7 | small(value)?,
            _ if value == 0 => 0x8002 | to << 7 | from << 2,
            _ if to == from && fits(value.into(), 6) => 0x0001 | to << 7 | small(value)?,
            (SP, SP) if value & 15 == 0 && fits(value.into(), 10) => {
                0x6101 | scatter(value, [(9, 9, 12), (4, 4, 6), (6, 6, 5), (8, 7, 3), (5, 5, 2)])
            }
            (_, SP) if value & !0x3fc == 0 => {
                rvc_register(to)? << 2
                    | scatter(value, [(5, 4, 11), (9, 6, 7), (2, 2, 6), (3, 3, 5)])
            }
            _ => return None,
        })
    }

    #[inline]
    fn compress_registers(self) -> Option<u32> {
        let (to, first, second) = (self.destination(), self.first(), self.second());
        let is = |op: Op| self.0 & 0xfe00_707f == op as u32;
        let commutes = !is(Op::Sub) && !is(Op::Subw);
        let other = match () {
            _ if is(Op::Add) && first == 0 => {
                return (to != 0 && second != 0).then_some(0x8002 | to << 7 | second << 2);
            }
            _ if to == first => second,
            _ if to == second && commutes => first,
            _ => return None,
        };
        if is(Op::Add) {
            return (to != 0 && other != 0).then_some(0x9002 | to << 7 | other << 2);
        }
        let registers = rvc_register(to)? << 7 | rvc_register(other)? << 2;
        let forms = [Op::Sub, Op::Xor, Op::Or, Op::And, Op::Subw, Op::Addw];
        let form = forms.into_iter().position(is)? as i32;
        Some(0x8c01 | scatter(form, [(2, 2, 12), (1, 0, 5)]) | registers)
    }

    #[inline]
    fn compress_access(self, width: Width) -> Option<u32> {
        let (is_store, is_float) = (self.0 & 0x20 != 0, self.0 & 4 != 0);
        let (is_double, kind) = match (self.function(), is_float) {
            (2, false) => (false, 0x4000),
            (3, false) => (true, 0x6000),
            (2, true) if width == Width::Rv32 => (false, 0x6000),
            (3, true) => (true, 0x2000),
            _ => return None,
        };
        let (data, offset) = match is_store {
            true => (self.second(), self.0 as i32 >> 25 << 5 | self.destination() as i32),
            false => (self.destination(), self.0 as i32 >> 20),
        };
        let is_on_stack = self.first() == SP;
        let reach = if is_on_stack { 0xfc } else { 0x7c } << u32::from(is_double);
        if offset & !reach != 0 {
            return None;
        }
        let operands = match (is_on_stack, is_store, is_double) {
            (false, ..) => {
                // The field's bit 6 is bit 2 of a word's offset, and bit 7 of a double's.
                let field = scatter(offset, [(5, 3, 10), (2, 2, 6), (7, 6, 5)]);
                rvc_register(self.first())? << 7 | rvc_register(data)? << 2 | field
            }
            (true, true, _) => 2 | data << 2 | scatter(offset, [(5, 2, 9), (8, 6, 7)]),
            _ if data == 0 && !is_float => return None,
            _ => 2 | data << 7 | scatter(offset, [(5, 5, 12), (4, 2, 4), (8, 6, 2)]),
        };
        Some(u32::from(is_store) << 15 | kind | operands)
    }

    fn compress_rarer(self) -> Option<u32> {
        let (to, bits) = (self.destination(), self.0 as i32);
        let sign = bits >> 31 << 12;
        match self.0 & 0x7f {
            0x37 if to != 0 && to != SP && bits >> 12 != 0 => {
                Some(0x6001 | to << 7 | small(bits >> 12)?)
            }
            0x67 if to <= 1 && self.first() != 0 && bits >> 20 == 0 => {
                Some(0x8002 | to << 12 | self.first() << 7)
            }
            0x63 if self.function() <= 1 && self.second() == 0 => {
                let distance = sign | scatter(bits, [(30, 25, 5), (11, 8, 1), (7, 7, 11)]) as i32;
                let field = [(8, 8, 12), (4, 3, 10), (7, 6, 5), (2, 1, 3), (5, 5, 2)];
                let fixed = 0xc001 | self.function() << 13 | rvc_register(self.first())? << 7;
                fits(distance.into(), 9).then(|| fixed | scatter(distance, field))
            }
            0x6f if to == 0 => {
                let distance = scatter(bits, [(30, 21, 1), (20, 20, 11), (19, 12, 12)]) as i32;
                let distance = sign << 8 | distance;
                let high = scatter(distance, [(11, 11, 12), (4, 4, 11), (9, 8, 9), (10, 10, 8)]);
                let low = scatter(distance, [(6, 6, 7), (7, 7, 6), (3, 1, 3), (5, 5, 2)]);
                fits(distance.into(), 12).then_some(0xa001 | high | low)
            }
            _ => None,
        }
    }
}
