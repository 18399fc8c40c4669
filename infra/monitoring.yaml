AWSTemplateFormatVersion: "2010-09-09"
Description: The alarms and the dashboard of an equitri stack

Parameters:
  Stack: {Type: String}
  Gateway: {Type: String}
  Logs: {Type: String}
  MergeQueue: {Type: String}
  NotifyQueue: {Type: String}
  DeliverQueue: {Type: String}
  DeadLetters: {Type: String}

Resources:
  Topic:
    Type: AWS::SNS::Topic

  # docs/operating/alarms.md has a row for each alarm, under the name that follows the stack's.
  # Some gauges have a value only in a minute in which they are not 0, so SampleCount counts those minutes.

  LoopAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-loop
      AlarmDescription: A task has reached the loop limit, and is no longer announced.
      Namespace: Equitri
      MetricName: LoopLimits
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  TestMismatchAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-test-mismatch
      AlarmDescription: A real task got a test update.
      Namespace: Equitri
      MetricName: TestMismatches
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  InvalidTaskAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-invalid-task
      AlarmDescription: A peer's task failed validation.
      Namespace: Equitri
      MetricName: InvalidTasks
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  FetchFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-fetch-failing
      AlarmDescription: The FETCH of a task has failed three times in a row.
      Namespace: Equitri
      MetricName: FetchesFailing
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  CopyInDoubtAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-copy-in-doubt
      AlarmDescription: A master has not shown what it accepted, or has gone back to an earlier count.
      Namespace: Equitri
      MetricName: CopiesInDoubt
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  UnansweredAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-unanswered
      AlarmDescription: An offer has had no SYNC for an hour.
      Namespace: Equitri
      MetricName: OldestUnansweredOffer
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3600
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  OurTokenRefusedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-our-token-refused
      AlarmDescription: A peer or its token endpoint refuses our credentials.
      Namespace: Equitri
      MetricName: OurTokenRefused
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  # A key mistyped once is no reason to call anybody.
  CallerRefusedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-caller-refused
      AlarmDescription: We keep refusing a caller's token, key or address.
      Namespace: Equitri
      MetricName: CallerRefused
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  UnknownOutcomeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-unknown-outcome
      AlarmDescription: A work order may or may not have been made. A person must look.
      Namespace: Equitri
      MetricName: UnknownOutcomes
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  DeliveryFailedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-delivery-failed
      AlarmDescription: A delivery was rejected, or has used up its attempts.
      Namespace: Equitri
      MetricName: DeliveriesFailed
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  MessageFailedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-message-failed
      AlarmDescription: A message from one of the backend's webhooks could not be applied.
      Namespace: Equitri
      MetricName: MessagesFailed
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  TargetDownAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-target-down
      AlarmDescription: A target or a backend has been held for a quarter of an hour.
      Namespace: Equitri
      MetricName: TargetHeld
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  PollStoppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-poll-stopped
      AlarmDescription: A backend's poll has stopped working, so the planners' edits arrive late.
      Namespace: Equitri
      MetricName: PollStopped
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: SampleCount
      Period: 600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 6
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  AttentionWaitingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-attention-waiting
      AlarmDescription: A task has needed a person for a day.
      Namespace: Equitri
      MetricName: OldestAttention
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 86400
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  AlertsFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-alerts-failing
      AlarmDescription: The messages to the desk do not get through.
      Namespace: Equitri
      MetricName: AlertsFailing
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: SampleCount
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 11
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  WorkStrandedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-work-stranded
      AlarmDescription: A link, a target or a source with stored work has left the configuration, without formerly or retired.
      Namespace: Equitri
      MetricName: WorkStranded
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Minimum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  WorkFailingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-work-failing
      AlarmDescription: Background work has been failing in the connector itself for four minutes out of five.
      Namespace: Equitri
      MetricName: WorkFailing
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: SampleCount
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 4
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  RestoreUnsettledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-restore-unsettled
      AlarmDescription: The table was restored from a backup, and nobody has settled that yet.
      Namespace: Equitri
      MetricName: RestoreUnsettled
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Minimum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-dead-letters
      AlarmDescription: A worker has failed five times on one wake-up.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !Ref DeadLetters}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  # A wake-up that fails once is 12 minutes old when it comes again, and 24 after a second failure.
  MergeBehindAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-merge-behind
      AlarmDescription: A wake-up has waited half an hour for the function merge.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !Ref MergeQueue}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1800
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  NotifyBehindAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-notify-behind
      AlarmDescription: A wake-up has waited half an hour for the function notify.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !Ref NotifyQueue}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1800
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  DeliverBehindAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-deliver-behind
      AlarmDescription: A wake-up has waited half an hour for the function deliver.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !Ref DeliverQueue}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1800
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  ServerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-server-errors
      AlarmDescription: Peers or the backend keep getting 5xx answers.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Gateway}]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  ScheduleStoppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${Stack}-schedule-stopped
      AlarmDescription: The schedule has not finished a run for ten minutes, so nothing is retried.
      Namespace: Equitri
      MetricName: ScheduleRuns
      Dimensions: [{Name: Stack, Value: !Ref Stack}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref Topic]

  # There is one, since each costs 3 USD a month. The names of dashboards are shared by all regions of an account.
  Health:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${Stack}-${AWS::Region}-health
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 4, "properties": {"title": "Alarms", "alarms": [
            "${LoopAlarm.Arn}", "${TestMismatchAlarm.Arn}", "${InvalidTaskAlarm.Arn}", "${CopyInDoubtAlarm.Arn}",
            "${FetchFailingAlarm.Arn}", "${UnansweredAlarm.Arn}", "${OurTokenRefusedAlarm.Arn}",
            "${CallerRefusedAlarm.Arn}", "${UnknownOutcomeAlarm.Arn}", "${DeliveryFailedAlarm.Arn}",
            "${TargetDownAlarm.Arn}", "${PollStoppedAlarm.Arn}", "${WorkStrandedAlarm.Arn}", "${MessageFailedAlarm.Arn}",
            "${WorkFailingAlarm.Arn}", "${DeadLettersAlarm.Arn}", "${MergeBehindAlarm.Arn}",
            "${NotifyBehindAlarm.Arn}", "${DeliverBehindAlarm.Arn}", "${RestoreUnsettledAlarm.Arn}",
            "${AttentionWaitingAlarm.Arn}", "${AlertsFailingAlarm.Arn}",
            "${ServerErrorsAlarm.Arn}", "${ScheduleStoppedAlarm.Arn}"]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Are we in sync? Tasks being sent or received", "region": "${AWS::Region}", "stat": "Maximum", "period": 60,
            "metrics": [
              [{"expression": "SEARCH('{Equitri,Stack,Link} MetricName=\"TasksOutOfSync\" Stack=\"${Stack}\"', 'Maximum')",
                "label": "${!PROP('Dim.Link')}", "id": "e1"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "How old is the oldest unanswered offer? Seconds", "region": "${AWS::Region}", "stat": "Maximum", "period": 60,
            "metrics": [
              [{"expression": "SEARCH('{Equitri,Stack,Link} MetricName=\"OldestUnansweredOffer\" Stack=\"${Stack}\"', 'Maximum')",
                "label": "${!PROP('Dim.Link')}", "id": "e1"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "What needs a person? Tasks with attention", "region": "${AWS::Region}", "stat": "Maximum", "period": 60,
            "metrics": [
              [{"expression": "SEARCH('{Equitri,Stack,Link} MetricName=\"TasksNeedingAttention\" Stack=\"${Stack}\"', 'Maximum')",
                "label": "${!PROP('Dim.Link')}", "id": "e1"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "How long has the oldest of those waited? Seconds", "region": "${AWS::Region}", "stat": "Maximum", "period": 60,
            "metrics": [
              ["Equitri", "OldestAttention", "Stack", "${Stack}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Is a peer down? Failed calls", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
            "metrics": [
              [{"expression": "SEARCH('{Equitri,Stack,Link} MetricName=\"PeerFailures\" Stack=\"${Stack}\"', 'Sum')",
                "label": "${!PROP('Dim.Link')}", "id": "e1"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Is a target failing? Failed attempts", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
            "metrics": [
              [{"expression": "SEARCH('{Equitri,Stack,Target} MetricName=\"TargetFailures\" Stack=\"${Stack}\"', 'Sum')",
                "label": "${!PROP('Dim.Target')}", "id": "e1"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Is a target down? 1 while it is held", "region": "${AWS::Region}", "stat": "Maximum", "period": 60,
            "metrics": [
              [{"expression": "SEARCH('{Equitri,Stack,Target} MetricName=\"TargetHeld\" Stack=\"${Stack}\"', 'Maximum')",
                "label": "${!PROP('Dim.Target')}", "id": "e1"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Is a source failing? Failed messages", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
            "metrics": [
              [{"expression": "SEARCH('{Equitri,Stack,Source} MetricName=\"MessagesFailed\" Stack=\"${Stack}\"', 'Sum')",
                "label": "${!PROP('Dim.Source')}", "id": "e1"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Is work stuck? Gone names, failing work, alerts, a poll, a restore", "region": "${AWS::Region}", "stat": "Maximum", "period": 60,
            "metrics": [
              ["Equitri", "WorkStranded", "Stack", "${Stack}"],
              ["Equitri", "WorkFailing", "Stack", "${Stack}"],
              ["Equitri", "AlertsFailing", "Stack", "${Stack}"],
              ["Equitri", "PollStopped", "Stack", "${Stack}"],
              ["Equitri", "RestoreUnsettled", "Stack", "${Stack}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Why do tasks need a person?", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
            "metrics": [
              ["Equitri", "LoopLimits", "Stack", "${Stack}"],
              ["Equitri", "TestMismatches", "Stack", "${Stack}"],
              ["Equitri", "InvalidTasks", "Stack", "${Stack}"],
              ["Equitri", "FetchesFailing", "Stack", "${Stack}"],
              ["Equitri", "CopiesInDoubt", "Stack", "${Stack}"],
              ["Equitri", "UnknownOutcomes", "Stack", "${Stack}"],
              ["Equitri", "DeliveriesFailed", "Stack", "${Stack}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Are credentials refused?", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
            "metrics": [
              ["Equitri", "OurTokenRefused", "Stack", "${Stack}"],
              ["Equitri", "CallerRefused", "Stack", "${Stack}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Conversations", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
            "metrics": [
              ["Equitri", "IndicationsReceived", "Stack", "${Stack}"],
              ["Equitri", "IndicationsSent", "Stack", "${Stack}"],
              ["Equitri", "VersionsStored", "Stack", "${Stack}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Operations", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
            "metrics": [
              ["Equitri", "OperationsConfirmed", "Stack", "${Stack}"],
              ["Equitri", "OperationsRejected", "Stack", "${Stack}"],
              ["Equitri", "OperationsOverruled", "Stack", "${Stack}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Deliveries", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
            "metrics": [
              ["Equitri", "DeliveriesCompleted", "Stack", "${Stack}"],
              ["Equitri", "DeliveriesFailed", "Stack", "${Stack}"],
              ["Equitri", "UnknownOutcomes", "Stack", "${Stack}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Messages from sources", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
            "metrics": [
              [{"expression": "SEARCH('{Equitri,Stack,Source} MetricName=\"MessagesReceived\" Stack=\"${Stack}\"', 'Sum')",
                "label": "${!PROP('Dim.Source')}", "id": "e1"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
            "metrics": [
              ["AWS/ApiGateway", "Count", "ApiId", "${Gateway}"],
              ["AWS/ApiGateway", "4xx", "ApiId", "${Gateway}"],
              ["AWS/ApiGateway", "5xx", "ApiId", "${Gateway}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Wake-ups that wait for a worker", "region": "${AWS::Region}", "stat": "Maximum", "period": 60,
            "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${MergeQueue}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${NotifyQueue}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeliverQueue}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetters}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Runs of the schedule", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
            "metrics": [
              ["Equitri", "ScheduleRuns", "Stack", "${Stack}"]]}},
          {"type": "log", "width": 24, "height": 8, "properties": {
            "title": "Warnings and errors", "region": "${AWS::Region}",
            "query": "SOURCE '${Logs}' | filter level in ['WARN', 'ERROR'] | sort @timestamp desc | limit 100"}}
        ]}

Outputs:
  Topic:
    Value: !Ref Topic
