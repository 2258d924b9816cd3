//! The parts of a timestamp, in UTC or in a time zone.

use jiff::{
    Timestamp,
    tz::{Offset, TimeZone, TimeZoneDatabase},
};

use super::value::{Fault, Outcome, Val, fail};
use crate::model::formats;

pub fn call(function: &str, args: &[Val]) -> Option<Outcome> {
    let (nanos, zone) = match args {
        [Val::Timestamp(nanos)] => (*nanos, "UTC"),
        [Val::Timestamp(nanos), Val::Str(zone)] => (*nanos, &**zone),
        _ => return None,
    };
    if !function.starts_with("get") {
        return None;
    }
    let Some(zone) = time_zone(zone) else { return Some(fail("the time zone is unknown")) };
    if !(Timestamp::MIN.as_nanosecond()..=Timestamp::MAX.as_nanosecond()).contains(&nanos) {
        return Some(Err(Fault::Unsupported("a time at the end of the calendar".into())));
    }
    let time = zone.to_datetime(Timestamp::from_nanosecond(nanos).ok()?);
    // CEL counts from 0, except in `getDate`.
    Some(Ok(Val::Int(match function {
        "getFullYear" => time.year().into(),
        "getMonth" => (time.month() - 1).into(),
        "getDayOfYear" => (time.day_of_year() - 1).into(),
        "getDayOfMonth" => (time.day() - 1).into(),
        "getDate" => time.day().into(),
        "getDayOfWeek" => time.weekday().to_sunday_zero_offset().into(),
        "getHours" => time.hour().into(),
        "getMinutes" => time.minute().into(),
        "getSeconds" => time.second().into(),
        "getMilliseconds" => time.millisecond().into(),
        _ => return None,
    })))
}

/// The bundled database gives the same answer on every machine.
fn time_zone(name: &str) -> Option<TimeZone> {
    match formats::utc_offset(name) {
        Some(seconds) => Some(Offset::from_seconds(seconds).ok()?.to_time_zone()),
        None => TimeZoneDatabase::bundled().get(name).ok(),
    }
}
