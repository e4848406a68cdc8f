<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
{% for suite in suites %}
{% set elements = suite.cases | map(attribute="element") | list %}
  <testsuite id="{{ loop.index0 }}" package="proviso" name="{{ suite.name | trim or "Proviso" }}" hostname="localhost" timestamp="{{ timestamp }}" time="{{ suite.seconds }}" tests="{{ elements | length }}" failures="{{ elements | select("eq", "failure") | list | length }}" errors="{{ elements | select("eq", "error") | list | length }}" skipped="{{ elements | select("eq", "skipped") | list | length }}">
    <properties/>
  {% for case in suite.cases %}
    <testcase classname="{{ suite.name }}" name="{{ case.name }}" time="{{ case.seconds }}">
    {% if case.element == "skipped" %}
      <skipped message="{{ case.text }}"/>
    {% elif case.element %}
      <{{ case.element }} type="{{ case.kind }}" message="{{ case.message }}">{{ case.text }}</{{ case.element }}>
    {% endif %}
    </testcase>
  {% endfor %}
    <system-out>{{ report.caveat }}{% if report.shard_warning %} {{ report.shard_warning }}{% endif %}</system-out>
    <system-err/>
  </testsuite>
{% endfor %}
</testsuites>
