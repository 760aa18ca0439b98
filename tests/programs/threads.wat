;; What each thread of `threads.c` runs, on one shared memory.
(module
  (memory 1 1 shared)
  (table 1 funcref)
  (elem (i32.const 0) $nothing)
  (func $nothing)

  ;; 0: free. 1: held. 2: held, and a thread may be waiting.
  (func $lock
    (if (i32.atomic.rmw.cmpxchg (i32.const 64) (i32.const 0) (i32.const 1))
      (then
        (loop $again
          (if (i32.atomic.rmw.xchg (i32.const 64) (i32.const 2))
            (then
              (drop (memory.atomic.wait32 (i32.const 64) (i32.const 2) (i64.const -1)))
              (br $again)))))))
  (func $unlock
    (if (i32.eq (i32.atomic.rmw.xchg (i32.const 64) (i32.const 0)) (i32.const 2))
      (then (drop (memory.atomic.notify (i32.const 64) (i32.const 1))))))

  ;; The narrow counters share a word, so each update of one must leave the others alone.
  (func (export "hammer") (param $rounds i32) (param $bit i32) (local $seen i64)
    (loop $round
      (drop (i32.atomic.rmw8.add_u (i32.const 0) (i32.const 1)))
      (drop (i32.atomic.rmw8.sub_u (i32.const 1) (i32.const 1)))
      (drop (i32.atomic.rmw16.add_u (i32.const 2) (i32.const 1)))
      (drop (i32.atomic.rmw.add (i32.const 4) (i32.const 1)))
      (drop (i64.atomic.rmw.add (i32.const 8) (i64.const 0xffffffff)))
      (loop $retry
        (local.set $seen (i64.atomic.load (i32.const 16)))
        (br_if $retry
          (i64.ne (local.get $seen)
            (i64.atomic.rmw.cmpxchg (i32.const 16) (local.get $seen)
              (i64.add (local.get $seen) (i64.const 0x100000001))))))

      ;; Each thread owns one bit, and finds it as it left it.
      (if (i32.and (local.get $bit) (i32.atomic.rmw.or (i32.const 24) (local.get $bit)))
        (then unreachable))
      (if (i32.eqz (i32.and (local.get $bit) (i32.atomic.rmw.xor (i32.const 24) (local.get $bit))))
        (then unreachable))

      ;; Wide and narrow updates of one word are atomic against each other.
      (drop (i64.atomic.rmw.add (i32.const 32) (i64.const 0x100000001)))
      (drop (i32.atomic.rmw.add (i32.const 32) (i32.const 1)))
      (drop (i32.atomic.rmw8.add_u (i32.const 39) (i32.const 0)))
      (drop (i32.atomic.rmw.sub (i32.const 36) (i32.const 3)))

      ;; Each thread owns a byte of one word, and its plain stores outlast the others' atomics.
      (i32.store8 offset=40 (i32.ctz (local.get $bit)) (local.get $rounds))
      (drop (i32.atomic.rmw8.add_u offset=40 (i32.ctz (local.get $bit)) (i32.const 1)))
      (if (i32.ne (i32.load8_u offset=40 (i32.ctz (local.get $bit)))
            (i32.and (i32.add (local.get $rounds) (i32.const 1)) (i32.const 255)))
        (then unreachable))

      ;; The table grows under the other threads' calls.
      (call_indirect (i32.const 0))
      (if (i32.eqz (i32.and (local.get $rounds) (i32.const 7)))
        (then
          (call_indirect (table.grow (ref.func $nothing) (i32.const 1)))
          (drop (i32.atomic.rmw.add (i32.const 48) (i32.const 1)))
          (if (i32.ge_u (i32.atomic.load (i32.const 48)) (table.size)) (then unreachable))))

      (call $lock)
      (i32.store (i32.const 28) (i32.add (i32.load (i32.const 28)) (i32.const 1)))
      (call $unlock)
      (br_if $round (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))))
