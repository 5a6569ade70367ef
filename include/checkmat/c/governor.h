#pragma once

// The power governor. It decides, and touches no hardware: the caller reads the sensors and applies the
// decision. Work is in any one unit. docs/governor.md explains the members.

#include <checkmat/c/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct checkmat_governor_options {
  size_t size;
  double cap_w;       ///< for all devices together; INFINITY, the default, is none
  double deadline_s;  ///< from the arrival of work to its completion
  double period_s;    ///< between steps
  double horizon_s;
  int32_t pacing;       ///< not 0 if the caller keeps each device's busy time within its `duty`
  int32_t reliability;  ///< not 0 if that index counts
  double standby_load;  ///< work per second that may come without warning
  double sharpness;
  double energy_tolerance;
  double hazard_tolerance;
  double model_uncertainty;  ///< how far a device's figures may be off, as a fraction
  double stale_after_s;
  double tolerated_faults;  ///< a device with more recent faults loses its work
  double fault_memory_s;
  int64_t max_evaluations;
  // The model of wear.
  double activation_energy_ev;
  double reference_c;
  double cycle_wear_s;
  double cycle_range_k;
  double cycle_exponent;
  double switch_wear_s;
  double park_wear_s;
} checkmat_governor_options;

checkmat_error checkmat_governor_options_init(checkmat_governor_options* options, size_t size);

typedef struct checkmat_governor checkmat_governor;

/// It starts with no devices. Use it from one thread at a time.
checkmat_error checkmat_governor_create(const checkmat_governor_options* options,
                                        checkmat_governor** governor);
checkmat_error checkmat_governor_destroy(checkmat_governor* governor);

/// From the next step on. INFINITY lifts the cap.
checkmat_error checkmat_governor_set_cap(checkmat_governor* governor, double cap_w);

/// First guesses, which the governor corrects from what it observes. It copies the text and the arrays.
typedef struct checkmat_power_device {
  size_t size;
  const char* id;            ///< for a GPU, its UUID
  int64_t states;            ///< 1 to 32 settings, from the lowest to the highest, in which the device starts
  const double* power_w;     ///< of each state, while busy
  const double* throughput;  ///< of each state, while busy
  const double* limit_w;     ///< the power limit that selects each state, or NULL
  double idle_w;
  double parked_w;  ///< CHECKMAT_DEFAULT if a parked device merely idles
  double wake_s;
  // The temperature tends to ambient + resistance P. If all three are 0, the default, they are guessed.
  double ambient_c;
  double resistance_k_per_w;
  double time_constant_s;
} checkmat_power_device;

checkmat_error checkmat_power_device_init(checkmat_power_device* device, size_t size);
checkmat_error checkmat_governor_add_device(checkmat_governor* governor, const checkmat_power_device* device);
checkmat_error checkmat_governor_remove_device(checkmat_governor* governor, const char* id);

/// The device's figures as they have been identified so far. Its pointers are valid until the next such call.
checkmat_error checkmat_governor_get_model(checkmat_governor* governor, const char* id,
                                           checkmat_power_device* device);

/// In place of an index into a device's states.
enum { CHECKMAT_STATE_PARKED = -2 };

/// One device over the time since the previous step. A missing reading is NaN, the default.
typedef struct checkmat_device_observation {
  size_t size;
  const char* id;
  double power_w;  ///< the mean
  double temperature_c;
  double busy;  ///< the fraction of the time in which it worked
  double work_done;
  int32_t state;  ///< the one that was in force; CHECKMAT_DEFAULT is the one last decided
  int32_t reserved;
  int64_t faults;         ///< checkmat's events
  int64_t ecc_corrected;  ///< new errors, not a running total
  int64_t ecc_uncorrected;
} checkmat_device_observation;

checkmat_error checkmat_device_observation_init(checkmat_device_observation* observation, size_t size);

typedef struct checkmat_observations {
  size_t size;
  const checkmat_device_observation* devices;  ///< those that are present; one that is left out has vanished
  int64_t device_count;
  double backlog;    ///< the work that waits now; INFINITY, the default, if there is always more
  double arrived;    ///< new work; with CHECKMAT_DEFAULT it follows from the backlog and the work done
  double elapsed_s;  ///< CHECKMAT_DEFAULT is the period, or 0 on the first step
} checkmat_observations;

checkmat_error checkmat_observations_init(checkmat_observations* observations, size_t size);

/// How a decision came about. Where several apply, it is the last of them.
typedef int32_t checkmat_basis;
enum {
  CHECKMAT_BASIS_NONE = 0,  ///< the call returned an error
  CHECKMAT_BASIS_OPTIMISED = 601,
  CHECKMAT_BASIS_STALE_SENSOR = 602,    ///< optimised, with the worst case assumed for some devices
  CHECKMAT_BASIS_FALLBACK = 603,        ///< the optimiser found no plan, so this is a safe one
  CHECKMAT_BASIS_CAP_UNREACHABLE = 604  ///< even the least power is over the cap
};

const char* checkmat_basis_name(checkmat_basis basis);

typedef struct checkmat_decision {
  size_t size;
  checkmat_basis basis;
  int32_t reserved;
  double speed_index;  ///< for each of the three, 0 is ideal and 1 is its limit
  double power_index;
  double reliability_index;
  double objective;
  double load;             ///< work per second that is predicted to arrive
  double capacity;         ///< work per second that can be done now
  double power_w;          ///< the predicted mean over the horizon
  double power_bound_w;    ///< what is held under the cap
  double relative_hazard;  ///< the mean over the devices
} checkmat_decision;

/// Learns from the observations, and decides what holds until the next step.
checkmat_error checkmat_governor_step(checkmat_governor* governor, const checkmat_observations* observations,
                                      checkmat_decision* decision);

typedef struct checkmat_device_decision {
  size_t size;
  const char* id;        ///< valid until the next step
  int32_t state;         ///< an index into the device's states, or CHECKMAT_STATE_PARKED
  int32_t waking;        ///< 1 if it has a state, but no share yet
  int32_t quarantined;   ///< 1 if it is parked for its faults
  int32_t stale;         ///< 1 if it gives no power reading
  int32_t stuck;         ///< 1 if it has not obeyed
  int32_t unresponsive;  ///< 1 if it is parked because it does not wake or finishes no work
  double limit_w;        ///< that state's; when parked, the lowest state's
  double share;          ///< of the cluster's work
  double duty;           ///< the fraction of the time in which it may be busy
} checkmat_device_decision;

/// What the latest step decided for the device at this place in its observations.
checkmat_error checkmat_governor_get_decision(const checkmat_governor* governor, int64_t index,
                                              checkmat_device_decision* decision);

#ifdef __cplusplus
}
#endif
