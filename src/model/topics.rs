//! What is known of uORB topics by their names.

/// A topic is advertised when it is first published (`platforms/common/uORB/Publication.hpp`).
/// These carry events, so they exist only if such an event has happened since boot, and their rates
/// say nothing of the firmware.
const EVENT_TOPICS: &[&str] = &[
    "action_request",
    "actuator_test",
    "dataman_request",
    "dataman_response",
    "event",
    "home_position",
    "led_control",
    "log_message",
    "logger_status",
    "mavlink_log",
    "mission_result",
    "parameter_update",
    "ping",
    "timesync_status",
    "tune_control",
    "ulog_stream",
    "ulog_stream_ack",
    "vehicle_command",
    "vehicle_command_ack",
];

/// `instance` is a topic's name, with or without a number such as `#0`.
pub fn is_event_topic(instance: &str) -> bool {
    instance.split('#').next().is_some_and(|topic| EVENT_TOPICS.contains(&topic))
}

/// An estimator publishes a bias whenever it has changed (`src/modules/ekf2/EKF2.cpp`), so that
/// rate falls as the estimate settles.
pub fn has_steady_rate(instance: &str) -> bool {
    let topic = instance.split('#').next().unwrap_or(instance);
    !(is_event_topic(topic) || topic.starts_with("estimator_") && topic.ends_with("_bias"))
}
