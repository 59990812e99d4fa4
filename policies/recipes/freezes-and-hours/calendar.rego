# METADATA
# description: Changes keep to the calendar. Reads are never held up.
package interlock.rules.calendar

schedule := data.settings.calendar

# METADATA
# entrypoint: true
deny contains {"id": "freeze", "message": message} if {
	input.effect == "mutate"
	some freeze in schedule.freezes
	input.now >= time.parse_rfc3339_ns(freeze.from)
	input.now < time.parse_rfc3339_ns(freeze.until)
	message := sprintf("changes are frozen for %s, until %s", [freeze.name, freeze.until])
}

require_approval contains {"id": "working_hours", "message": "it is outside working hours"} if not working

working if {
	local := [input.now, schedule.time_zone]
	time.weekday(local) in schedule.days
	[hour, _, _] := time.clock(local)
	hour >= schedule.from_hour
	hour < schedule.until_hour
}
