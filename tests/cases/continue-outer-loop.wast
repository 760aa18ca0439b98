;; An inner loop leads back to its branch to the outer one, so a write after that branch reaches it.
(module
  (func (export "f") (param $n i32) (result i32) (local $x i32)
    (block $exit
      (loop $outer
        (br_if $exit (i32.eqz (local.get $n)))
        (loop $inner
          (local.set $n (i32.sub (local.get $n) (i32.const 1)))
          (br_if $outer (i32.eqz (local.get $n)))
          (local.set $x (i32.const 7))
          (br $inner))))
    (local.get $x)))
(assert_return (invoke "f" (i32.const 1)) (i32.const 0))
(assert_return (invoke "f" (i32.const 2)) (i32.const 7))
(module
  (func (export "f") (param $n i32) (result i32) (local $x i32)
    (block $exit
      (loop $a
        (br_if $exit (i32.eqz (local.get $n)))
        (loop $b
          (local.set $n (i32.sub (local.get $n) (i32.const 1)))
          (loop $c
            (br_if $a (i32.eqz (local.get $n)))
            (br_if $c (i32.lt_s (local.get $n) (i32.const 0))))
          (local.set $x (i32.const 7))
          (br_if $b (local.get $n)))))
    (local.get $x))
  (func (export "control") (param $n i32) (result i32) (local $x i32)
    (block $exit
      (loop $outer
        (br_if $exit (i32.eqz (local.get $n)))
        (loop $inner
          (local.set $n (i32.sub (local.get $n) (i32.const 1)))
          (br_if $outer (i32.eqz (local.get $n)))
          (local.set $x (i32.const 7))
          (br_if $outer (i32.const 0))
          (br $inner))))
    (local.get $x)))
(assert_return (invoke "f" (i32.const 2)) (i32.const 7))
(assert_return (invoke "control" (i32.const 2)) (i32.const 7))
