/*
A two-wheeled balancer's estimator and controller. Written by robot-dynamics.
It is C99 and C++, allocates nothing, and needs only <math.h>. Do not compile it with -ffast-math,
which removes the check for readings that are not finite.

    balance_memory memory;
    balance_reset(&memory);                     with the robot held still
    balance_step(&memory, &inputs, &outputs);   every BALANCE_PERIOD seconds, by a clock

SIGNS. Pairs are left, then right, as the robot itself would say.
  A positive output drives its wheel forward, and wheel_travel is positive when it rolls forward.
  Positive pitch leans forward, and a positive turn is to the left.
  So: LEAN IT FORWARD, AND BOTH WHEELS MUST ROLL FORWARD.
  The IMU's readings are in its own axes, which were given as:
$imu_axes
  At rest, the accelerometer reads +$gravity m/s^2 along whichever axis points up.

SAFETY. Beyond BALANCE_CUTOFF_TILT from balance the outputs are zero, until the robot is held
upright again. They are zero too for any step with an input that is not finite. Balancing in
simulation is no proof that a robot will: run balance_bench_step first, with the wheels in the air.

$figures
*/

#ifndef $guard
#define $guard

#include <math.h>
#include <string.h>

$defines

typedef struct {
    float gyro[3];          /* rad/s, less its bias at rest */
    float accelerometer[3]; /* m/s^2 */
    float wheel_travel[2];  /* $travel_meaning */
    float battery;          /* $battery_meaning */
    float speed;            /* m/s: what is asked for */
    float turn;             /* rad/s: what is asked for */
    float trim;             /* rad: more makes it balance leaning further forward */
} balance_inputs;

typedef struct {
    float motors[2]; /* $motor_meaning */
} balance_outputs;

/* Of these, pitch (rad), pitch_rate, speed (m/s) and yaw_rate are its estimates. */
typedef struct {
$memory
} balance_memory;

static inline void balance_reset(balance_memory *memory) { memset(memory, 0, sizeof *memory); }

/* Returns 0 while it balances, and 1 while it is stopped. */
static inline int balance_step(balance_memory *memory, const balance_inputs *in,
                               balance_outputs *out) {
$step
    return memory->is_running == 0.0f;
}

/*
THE BENCH CHECK. Call balance_bench_step in place of balance_step, with the wheels in the air, and
show balance_bench_text whenever its result changes. Results from BALANCE_BENCH_BAD_SCALE on are
faults, and stop it. It cannot see which way a wheel really turns: watch them.
*/
typedef enum {
    BALANCE_BENCH_HOLD_STILL,
    BALANCE_BENCH_TILT_FORWARD,
    BALANCE_BENCH_TURN_LEFT,
    BALANCE_BENCH_LEFT_WHEEL,
    BALANCE_BENCH_RIGHT_WHEEL,
    BALANCE_BENCH_PASSED,
    BALANCE_BENCH_BAD_SCALE,
    BALANCE_BENCH_BAD_MOUNTING,
    BALANCE_BENCH_BAD_GYRO_BIAS,
    BALANCE_BENCH_BAD_GYRO_SIGN,
    BALANCE_BENCH_BAD_GYRO_SCALE,
    BALANCE_BENCH_BAD_WHEEL_SIGN,
    BALANCE_BENCH_BAD_WIRING
} balance_bench_result;

typedef struct {
    balance_bench_result result;
    float time, up[3], first_pitch, sums[3];
} balance_bench;

static inline const char *balance_bench_text(balance_bench_result result) {
    switch (result) {
    case BALANCE_BENCH_HOLD_STILL: return "Hold it upright and still, with the wheels in the air.";
    case BALANCE_BENCH_TILT_FORWARD: return "Tilt it forward, slowly.";
    case BALANCE_BENCH_TURN_LEFT: return "Hold it upright, and turn it to its left.";
    case BALANCE_BENCH_LEFT_WHEEL: return "Watch: the LEFT wheel must roll FORWARD.";
    case BALANCE_BENCH_RIGHT_WHEEL: return "Watch: the RIGHT wheel must roll FORWARD.";
    case BALANCE_BENCH_PASSED: return "Passed. Now lean it forward: both wheels must roll forward.";
    case BALANCE_BENCH_BAD_SCALE: return "Fault: gravity is the wrong size. Give m/s^2.";
    case BALANCE_BENCH_BAD_MOUNTING: return "Fault: the IMU's mounting is wrong. Fix imu.rpy.";
    case BALANCE_BENCH_BAD_GYRO_BIAS: return "Fault: the gyro is not zero at rest. Calibrate it.";
    case BALANCE_BENCH_BAD_GYRO_SIGN: return "Fault: a gyro axis has the wrong sign.";
    case BALANCE_BENCH_BAD_GYRO_SCALE: return "Fault: the gyro's unit or the period is wrong.";
    case BALANCE_BENCH_BAD_WHEEL_SIGN: return "Fault: reverse that wheel's motor, or its encoder.";
    default: return "Fault: that wheel's encoder saw no turning. Are left and right swapped?";
    }
}

static inline void balance_bench_reset(balance_bench *bench) { memset(bench, 0, sizeof *bench); }

/* From the IMU's axes to the robot's: forward, left and up. */
static inline void balance_to_body(const float *imu, float *body) {
$to_body
}

/* The motor's signal for a share of a gentle speed, given how fast its wheel turns that way. */
static inline float balance_bench_signal(float share, float travel) {
    return $bench_signal * fmaxf(fminf(share - $bench_brake * travel, 1.0f), -1.0f);
}

static inline balance_bench_result balance_bench_judge(balance_bench *bench,
                                                       const balance_inputs *in,
                                                       balance_outputs *out) {
    float spin[3], force[3], *up = bench->up, *sums = bench->sums;
    balance_to_body(in->gyro, spin);
    balance_to_body(in->accelerometer, force);
    for (int i = 0; i < 3; i++) up[i] += $smoothing * (force[i] - up[i]);
    const float size = sqrtf(up[0] * up[0] + up[1] * up[1] + up[2] * up[2]);
    const float pitch = atan2f(-up[0], up[2]), tilted = pitch - bench->first_pitch;
    const int side = bench->result == BALANCE_BENCH_RIGHT_WHEEL;

    switch (bench->result) {
    case BALANCE_BENCH_HOLD_STILL:
        for (int i = 0; i < 3; i++) sums[i] += BALANCE_PERIOD * spin[i];
        if (bench->time < 2.0f) break;
        bench->first_pitch = pitch;
        if (!(fabsf(size / $gravity_literal - 1.0f) < 0.2f)) return BALANCE_BENCH_BAD_SCALE;
        if (up[2] < 0.85f * size) return BALANCE_BENCH_BAD_MOUNTING;
        if (!(fabsf(sums[0]) + fabsf(sums[1]) + fabsf(sums[2]) < 0.3f))
            return BALANCE_BENCH_BAD_GYRO_BIAS;
        return BALANCE_BENCH_TILT_FORWARD;
    case BALANCE_BENCH_TILT_FORWARD:
        sums[0] += BALANCE_PERIOD * spin[1];
        sums[1] += $smoothing * (sums[0] - sums[1]); /* as late as the smoothed tilt is */
        if (tilted < -0.4f || fabsf(up[1]) > 0.5f * size) return BALANCE_BENCH_BAD_MOUNTING;
        if (tilted < 0.4f) break;
        if (sums[1] < -0.1f) return BALANCE_BENCH_BAD_GYRO_SIGN;
        if (!(fabsf(sums[1] / tilted - 1.0f) < 0.25f)) return BALANCE_BENCH_BAD_GYRO_SCALE;
        return BALANCE_BENCH_TURN_LEFT;
    case BALANCE_BENCH_TURN_LEFT:
        sums[0] += BALANCE_PERIOD * spin[2];
        if (sums[0] < -0.7f) return BALANCE_BENCH_BAD_GYRO_SIGN;
        if (sums[0] > 0.7f) return BALANCE_BENCH_LEFT_WHEEL;
        break;
    case BALANCE_BENCH_LEFT_WHEEL:
    case BALANCE_BENCH_RIGHT_WHEEL:
        if (bench->time < 2.0f) break; /* to read the text, and for the other wheel to stop */
        out->motors[side] = balance_bench_signal(1.0f, fabsf(in->wheel_travel[side]));
        sums[0] += in->wheel_travel[side];
        sums[1] += fabsf(in->wheel_travel[1 - side]);
        if (BALANCE_HAS_ENCODERS) {
            if (sums[0] < -1.0f) return BALANCE_BENCH_BAD_WHEEL_SIGN;
            if (sums[0] < 0.1f && (sums[1] > 3.0f || bench->time > 3.0f))
                return BALANCE_BENCH_BAD_WIRING;
        }
        if (bench->time > 4.0f) return side ? BALANCE_BENCH_PASSED : BALANCE_BENCH_RIGHT_WHEEL;
        break;
    case BALANCE_BENCH_PASSED:
        for (int i = 0; i < 2 && fabsf(tilted) < BALANCE_CUTOFF_TILT; i++)
            out->motors[i] = balance_bench_signal(4.0f * tilted, in->wheel_travel[i]);
        break;
    default:
        break;
    }
    return bench->result;
}

static inline balance_bench_result balance_bench_step(balance_bench *bench,
                                                      const balance_inputs *in,
                                                      balance_outputs *out) {
    float total = in->wheel_travel[0] + in->wheel_travel[1];
    for (int i = 0; i < 3; i++) total += in->gyro[i] + in->accelerometer[i];
    out->motors[0] = out->motors[1] = 0.0f;
    if (!(fabsf(total) < 1e9f)) return bench->result;
    const balance_bench_result next = balance_bench_judge(bench, in, out);
    bench->time += BALANCE_PERIOD;
    if (next != bench->result) {
        bench->result = next;
        bench->time = bench->sums[0] = bench->sums[1] = bench->sums[2] = 0.0f;
        out->motors[0] = out->motors[1] = 0.0f;
    }
    return next;
}

#endif
