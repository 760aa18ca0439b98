;; Counts the primes below ten million with a sieve: `farrier run driver/examples/primes.wat`.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 154)
  (global $limit i32 (i32.const 10_000_000))

  ;; Bytes 0 to 11 are for WASI, digits end at 32 where the text begins, and the sieve is from 64.
  (data (i32.const 32) " primes below ten million\n")

  (func $strike_multiples (param $prime i32) (local $multiple i32)
    (local.set $multiple (local.get $prime))
    (loop $next
      (i32.store8 offset=64 (local.get $multiple) (i32.const 1))
      (local.set $multiple (i32.add (local.get $multiple) (local.get $prime)))
      (br_if $next (i32.lt_u (local.get $multiple) (global.get $limit)))))

  (func $count_primes (result i32) (local $number i32) (local $count i32)
    (local.set $number (i32.const 2))
    (loop $next
      (if (i32.eqz (i32.load8_u offset=64 (local.get $number)))
        (then
          (local.set $count (i32.add (local.get $count) (i32.const 1)))
          (call $strike_multiples (local.get $number))))
      (local.set $number (i32.add (local.get $number) (i32.const 1)))
      (br_if $next (i32.lt_u (local.get $number) (global.get $limit))))
    (local.get $count))

  (func $print (param $number i32) (local $first i32)
    (local.set $first (i32.const 32))
    (loop $next
      (local.set $first (i32.sub (local.get $first) (i32.const 1)))
      (i32.store8 (local.get $first)
        (i32.add (i32.const 48) (i32.rem_u (local.get $number) (i32.const 10))))
      (br_if $next (local.tee $number (i32.div_u (local.get $number) (i32.const 10)))))
    (i32.store (i32.const 0) (local.get $first))
    (i32.store (i32.const 4) (i32.sub (i32.const 58) (local.get $first)))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))

  (func (export "_start") (call $print (call $count_primes))))
