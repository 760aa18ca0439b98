; Finds the start below 1000 with the longest Collatz sequence, and prints a star for each ten steps.
; Variables live in stack slots, as a simple front end would keep them.

function @putchar(i32) -> i32

function @main() -> i32 {
    $best = slot 4, align 4
    $number = slot 4, align 4
    %best = slot_addr $best
    %number = slot_addr $number
    store.i32 %best, 0
    jump search(1)
search(%start: i32):
    store %number, %start
    jump step(0)
step(%steps: i32):
    %n = load.i32 %number
    %is_over = icmp eq %n, 1
    branch %is_over, compare, advance
advance:
    %is_odd = urem %n, 2
    branch %is_odd, odd, even
odd:
    %tripled = imul %n, 3
    %up = iadd %tripled, 1
    store %number, %up
    jump count
even:
    %down = udiv %n, 2
    store %number, %down
    jump count
count:
    %more = iadd %steps, 1
    jump step(%more)
compare:
    %record = load.i32 %best
    %is_longer = icmp ugt %steps, %record
    branch %is_longer, keep, next
keep:
    store %best, %steps
    jump next
next:
    %following = iadd %start, 1
    %goes_on = icmp ult %following, 1000
    branch %goes_on, search(%following), report
report:
    %longest = load.i32 %best
    %stars = udiv %longest, 10
    jump print(%stars)
print(%left: i32):
    call @putchar(42)
    %fewer = isub %left, 1
    branch %fewer, print(%fewer), done
done:
    call @putchar(10)
    ret 0
}
