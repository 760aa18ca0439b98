;; For `signals.c` and `floats.c`.
(module
  (import "host" "visit" (func $visit))
  (memory 1)
  (func (export "unreachable") unreachable)
  (func (export "outside") (drop (i32.load (i32.const -8))))
  (func (export "divide") (drop (i32.div_u (i32.const 1) (i32.load (i32.const 0)))))
  (func $recurse (export "recurse") (call $recurse) (call $recurse))

  ;; These are inexact, or denormal, or invalid. Some come before the host's turn and some after.
  (func (export "compute") (param $one f64) (param $tiny f32) (param $odd i64) (result f64 f32 f64 f64 i32)
    (f64.div (local.get $one) (f64.const 3))
    (f32.mul (local.get $tiny) (f32.const 0.5))
    (call $visit)
    (f64.div (local.get $one) (f64.const -10))
    (f64.convert_i64_s (local.get $odd))
    (f64.ne (f64.sqrt (f64.neg (local.get $one))) (local.get $one))))
