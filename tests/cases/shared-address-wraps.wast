;; Accesses at one index plus different constants may share an address, but each sum still wraps.
(module
  (memory 1)
  (data (i32.const 0) "\01\02\03\04\05\06\07\08\09\0a")
  (func (export "rising") (param $i i32) (result i32)
    (i32.add (i32.load8_u (i32.add (local.get $i) (i32.const 8)))
             (i32.load8_u (i32.add (local.get $i) (i32.const 12)))))
  (func (export "falling") (param $i i32) (result i32)
    (i32.add (i32.load8_u (i32.add (local.get $i) (i32.const 8)))
             (i32.load8_u (i32.add (local.get $i) (i32.const 4)))))
  ;; The first access proves nothing when it is skipped.
  (func (export "skipped") (param $i i32) (param $first i32) (result i32)
    (if (local.get $first) (then (return (i32.load8_u (local.get $i)))))
    (i32.load8_u (i32.add (local.get $i) (i32.const 8))))
  (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0))))

(assert_return (invoke "rising" (i32.const -8)) (i32.const 6))
(assert_trap (invoke "rising" (i32.const -10)) "out of bounds memory access")
(assert_trap (invoke "rising" (i32.const 65524)) "out of bounds memory access")
(assert_return (invoke "falling" (i32.const -4)) (i32.const 6))
(assert_trap (invoke "falling" (i32.const -6)) "out of bounds memory access")
(assert_return (invoke "skipped" (i32.const -6) (i32.const 0)) (i32.const 3))
;; Sharing relies on this: with no maximum, a memory stops at 65,520 pages.
(assert_return (invoke "grow" (i32.const 65520)) (i32.const -1))
