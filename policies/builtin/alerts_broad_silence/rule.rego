# METADATA
# description: A silence needs a person, even on a standing opt-in, unless it names one alert and hides few of it.
# custom:
#   tools: [alerts_silence]
package interlock.rules.builtin.alerts_broad_silence

limit := data.settings.alerts_broad_silence.max_alerts

# METADATA
# entrypoint: true
require_approval contains {
	"id": "alerts_broad_silence",
	"message": sprintf("the silence hides %d alerts, more than %d", [input.preview.facts.alerts, limit]),
} if {
	not within_limit
}

# What is firing now says nothing of what such a silence will hide later.
require_approval contains {
	"id": "alerts_broad_silence",
	"message": "the silence doesn't name one alertname with =, so it can hide alerts of any kind",
} if {
	not names_one_alert
}

within_limit if input.preview.facts.alerts <= limit

names_one_alert if {
	some matcher in input.preview.facts.matchers
	matcher.name == "alertname"
	matcher.op == "="
}
