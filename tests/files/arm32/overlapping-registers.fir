; S, D and Q values together, passed round a loop and kept across a call.
; targets: armv7
fast function @add(%x: f32, %y: f64, %z: f32) -> f64 {
    %first = fconvert.f64 %x
    %last = fconvert.f64 %z
    %both = fadd %first, %last
    %sum = fadd %both, %y
    ret %sum
}

; run: overlap(1) == 13.0
; run: overlap(2) == -24.0
; run: overlap(45) == 942.0
function @overlap(%rounds: i32) -> f64 {
    jump loop(%rounds, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0, 13.0, 100.0, 101.0, 102.0, 103.0, 104.0, 105.0, 106.0, 107.0, 108.0, 109.0, 110.0, i32x4(0, 0, 0, 1), i32x4(1, 2, 3, 1), i32x4(2, 4, 6, 1), i32x4(3, 6, 9, 1), i32x4(4, 8, 12, 1), i32x4(5, 10, 15, 1), i32x4(6, 12, 18, 1), i32x4(7, 14, 21, 1), i32x4(8, 16, 24, 1), i32x4(9, 18, 27, 1))
loop(%left: i32, %s0: f32, %s1: f32, %s2: f32, %s3: f32, %s4: f32, %s5: f32, %s6: f32, %s7: f32, %s8: f32, %s9: f32, %s10: f32, %s11: f32, %s12: f32, %d0: f64, %d1: f64, %d2: f64, %d3: f64, %d4: f64, %d5: f64, %d6: f64, %d7: f64, %d8: f64, %d9: f64, %d10: f64, %q0: v128, %q1: v128, %q2: v128, %q3: v128, %q4: v128, %q5: v128, %q6: v128, %q7: v128, %q8: v128, %q9: v128):
    %wide = fconvert.f64 %s0
    %d = call @add(%s1, %wide, %s2)
    %s = fconvert.f32 %d0
    %q = viadd.i32x4 %q0, %q1
    %fewer = isub %left, 1
    branch %fewer, loop(%fewer, %s1, %s2, %s3, %s4, %s5, %s6, %s7, %s8, %s9, %s10, %s11, %s12, %s, %d1, %d2, %d3, %d4, %d5, %d6, %d7, %d8, %d9, %d10, %d, %q1, %q2, %q3, %q4, %q5, %q6, %q7, %q8, %q9, %q), done
done:
    %ws1 = fconvert.f64 %s1
    %ws2 = fconvert.f64 %s2
    %ws3 = fconvert.f64 %s3
    %ws4 = fconvert.f64 %s4
    %ws5 = fconvert.f64 %s5
    %ws6 = fconvert.f64 %s6
    %ws7 = fconvert.f64 %s7
    %ws8 = fconvert.f64 %s8
    %ws9 = fconvert.f64 %s9
    %ws10 = fconvert.f64 %s10
    %ws11 = fconvert.f64 %s11
    %ws12 = fconvert.f64 %s12
    %l0 = extract.i32x4 %q0, lane 0
    %wq0 = sitof.f64 %l0
    %l1 = extract.i32x4 %q1, lane 1
    %wq1 = sitof.f64 %l1
    %l2 = extract.i32x4 %q2, lane 2
    %wq2 = sitof.f64 %l2
    %l3 = extract.i32x4 %q3, lane 3
    %wq3 = sitof.f64 %l3
    %l4 = extract.i32x4 %q4, lane 0
    %wq4 = sitof.f64 %l4
    %l5 = extract.i32x4 %q5, lane 1
    %wq5 = sitof.f64 %l5
    %l6 = extract.i32x4 %q6, lane 2
    %wq6 = sitof.f64 %l6
    %l7 = extract.i32x4 %q7, lane 3
    %wq7 = sitof.f64 %l7
    %l8 = extract.i32x4 %q8, lane 0
    %wq8 = sitof.f64 %l8
    %l9 = extract.i32x4 %q9, lane 1
    %wq9 = sitof.f64 %l9
    %t0 = fsub %ws1, %d
    %t1 = fsub %ws2, %t0
    %t2 = fsub %ws3, %t1
    %t3 = fsub %ws4, %t2
    %t4 = fsub %ws5, %t3
    %t5 = fsub %ws6, %t4
    %t6 = fsub %ws7, %t5
    %t7 = fsub %ws8, %t6
    %t8 = fsub %ws9, %t7
    %t9 = fsub %ws10, %t8
    %t10 = fsub %ws11, %t9
    %t11 = fsub %ws12, %t10
    %t12 = fsub %wq0, %t11
    %t13 = fsub %wq1, %t12
    %t14 = fsub %wq2, %t13
    %t15 = fsub %wq3, %t14
    %t16 = fsub %wq4, %t15
    %t17 = fsub %wq5, %t16
    %t18 = fsub %wq6, %t17
    %t19 = fsub %wq7, %t18
    %t20 = fsub %wq8, %t19
    %t21 = fsub %wq9, %t20
    %t22 = fsub %d1, %t21
    %t23 = fsub %d2, %t22
    %t24 = fsub %d3, %t23
    %t25 = fsub %d4, %t24
    %t26 = fsub %d5, %t25
    %t27 = fsub %d6, %t26
    %t28 = fsub %d7, %t27
    %t29 = fsub %d8, %t28
    %t30 = fsub %d9, %t29
    %t31 = fsub %d10, %t30
    ret %t31
}

; check: vpush {d8-d15}
