; More f32 and f64 values than registers, each passed on to its neighbour round a loop.
; targets: armv7
; run: mixed(1) == 198.0
; run: mixed(2) == 106.0
; run: mixed(45) == 257.0
function @mixed(%rounds: i32) -> f64 {
    jump loop(%rounds, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0, 13.0, 14.0, 15.0, 16.0, 17.0, 18.0, 19.0, 20.0, 21.0, 22.0, 23.0, 24.0, 25.0, 26.0, 100.0, 101.0, 102.0, 103.0, 104.0, 105.0, 106.0, 107.0, 108.0, 109.0, 110.0, 111.0, 112.0, 113.0, 114.0, 115.0, 116.0, 117.0, 118.0, 119.0, 120.0, 121.0)
loop(%left: i32, %s0: f32, %s1: f32, %s2: f32, %s3: f32, %s4: f32, %s5: f32, %s6: f32, %s7: f32, %s8: f32, %s9: f32, %s10: f32, %s11: f32, %s12: f32, %s13: f32, %s14: f32, %s15: f32, %s16: f32, %s17: f32, %s18: f32, %s19: f32, %s20: f32, %s21: f32, %s22: f32, %s23: f32, %s24: f32, %s25: f32, %d0: f64, %d1: f64, %d2: f64, %d3: f64, %d4: f64, %d5: f64, %d6: f64, %d7: f64, %d8: f64, %d9: f64, %d10: f64, %d11: f64, %d12: f64, %d13: f64, %d14: f64, %d15: f64, %d16: f64, %d17: f64, %d18: f64, %d19: f64, %d20: f64, %d21: f64):
    %wide = fconvert.f64 %s0
    %d = fadd %d0, %wide
    %s = fconvert.f32 %d0
    %fewer = isub %left, 1
    branch %fewer, loop(%fewer, %s1, %s2, %s3, %s4, %s5, %s6, %s7, %s8, %s9, %s10, %s11, %s12, %s13, %s14, %s15, %s16, %s17, %s18, %s19, %s20, %s21, %s22, %s23, %s24, %s25, %s, %d1, %d2, %d3, %d4, %d5, %d6, %d7, %d8, %d9, %d10, %d11, %d12, %d13, %d14, %d15, %d16, %d17, %d18, %d19, %d20, %d21, %d), done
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
    %ws13 = fconvert.f64 %s13
    %ws14 = fconvert.f64 %s14
    %ws15 = fconvert.f64 %s15
    %ws16 = fconvert.f64 %s16
    %ws17 = fconvert.f64 %s17
    %ws18 = fconvert.f64 %s18
    %ws19 = fconvert.f64 %s19
    %ws20 = fconvert.f64 %s20
    %ws21 = fconvert.f64 %s21
    %ws22 = fconvert.f64 %s22
    %ws23 = fconvert.f64 %s23
    %ws24 = fconvert.f64 %s24
    %ws25 = fconvert.f64 %s25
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
    %t12 = fsub %ws13, %t11
    %t13 = fsub %ws14, %t12
    %t14 = fsub %ws15, %t13
    %t15 = fsub %ws16, %t14
    %t16 = fsub %ws17, %t15
    %t17 = fsub %ws18, %t16
    %t18 = fsub %ws19, %t17
    %t19 = fsub %ws20, %t18
    %t20 = fsub %ws21, %t19
    %t21 = fsub %ws22, %t20
    %t22 = fsub %ws23, %t21
    %t23 = fsub %ws24, %t22
    %t24 = fsub %ws25, %t23
    %t25 = fsub %d1, %t24
    %t26 = fsub %d2, %t25
    %t27 = fsub %d3, %t26
    %t28 = fsub %d4, %t27
    %t29 = fsub %d5, %t28
    %t30 = fsub %d6, %t29
    %t31 = fsub %d7, %t30
    %t32 = fsub %d8, %t31
    %t33 = fsub %d9, %t32
    %t34 = fsub %d10, %t33
    %t35 = fsub %d11, %t34
    %t36 = fsub %d12, %t35
    %t37 = fsub %d13, %t36
    %t38 = fsub %d14, %t37
    %t39 = fsub %d15, %t38
    %t40 = fsub %d16, %t39
    %t41 = fsub %d17, %t40
    %t42 = fsub %d18, %t41
    %t43 = fsub %d19, %t42
    %t44 = fsub %d20, %t43
    %t45 = fsub %d21, %t44
    ret %t45
}

; check: {{vstr d.*sp}}
