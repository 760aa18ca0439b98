;; The module that `main.c` embeds.
(module
  (import "host" "say" (func $say (param $address i32) (param $length i32)))
  (memory 1)
  (data (i32.const 0) "Hello from WebAssembly")
  (func (export "greet") (call $say (i32.const 0) (i32.const 22)))
  (func (export "average") (param $sum f64) (param $count i32) (result f64)
    (f64.div (local.get $sum) (f64.convert_i32_u (local.get $count))))
  (func (export "divide") (param i64 i64) (result i64 i64)
    (i64.div_s (local.get 0) (local.get 1))
    (i64.rem_s (local.get 0) (local.get 1))))
