;; Copies every length up to 80 from byte 88 to every place around it, and traps on a wrong byte.
(module
  (memory 1)
  (func $check (param $to i32) (param $length i32) (local $at i32)
    (loop $fill
      (i32.store8 (local.get $at) (local.get $at))
      (br_if $fill (local.tee $at (i32.and (i32.add (local.get $at) (i32.const 1)) (i32.const 255)))))
    (memory.copy (local.get $to) (i32.const 88) (local.get $length))
    (loop $compare
      (if (i32.ne
            (i32.load8_u (local.get $at))
            (select
              (i32.add (i32.sub (local.get $at) (local.get $to)) (i32.const 88))
              (local.get $at)
              (i32.lt_u (i32.sub (local.get $at) (local.get $to)) (local.get $length))))
        (then unreachable))
      (br_if $compare (local.tee $at (i32.and (i32.add (local.get $at) (i32.const 1)) (i32.const 255))))))
  (func (export "_start") (local $round i32)
    (loop $next
      (call $check (i32.div_u (local.get $round) (i32.const 81)) (i32.rem_u (local.get $round) (i32.const 81)))
      (br_if $next (i32.ne (local.tee $round (i32.add (local.get $round) (i32.const 1))) (i32.const 14256))))))
