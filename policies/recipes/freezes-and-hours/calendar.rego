# METADATA
# description: Changes keep to the calendar. Reads are never held up.
package interlock.rules.calendar

calendar := data.settings.calendar

# METADATA
# entrypoint: true
deny contains {"id": "freeze", "message": message} if {
	input.effect == "mutate"
	some freeze in calendar.freezes
	input.now >= time.parse_rfc3339_ns(freeze.from)
	input.now < time.parse_rfc3339_ns(freeze.until)
	message := sprintf("changes are frozen for %s, until %s", [freeze.name, freeze.until])
}

require_approval contains {"id": "working_hours", "message": "it is outside working hours"} if not working

working if {
	local := [input.now, calendar.time_zone]
	time.weekday(local) in calendar.days
	[hour, _, _] := time.clock(local)
	hour >= calendar.from_hour
	hour < calendar.until_hour
}
