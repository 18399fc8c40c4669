AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: equitri, a connector for the Equitri protocol

Parameters:
  Architecture:
    Description: What the functions were built for. arm64 needs "infra/build.py --arm64".
    Type: String
    AllowedValues: [x86_64, arm64]
    Default: x86_64
  SecretPrefix:
    Description: The functions may read the secrets whose names start with this.
    Type: String
    AllowedPattern: "[A-Za-z0-9/_+=.@-]+"
    Default: equitri/
  EventBus:
    Description: The EventBridge bus that the configuration names under [bus], if any. The deployment fails if it does not exist.
    Type: String
    AllowedPattern: "[A-Za-z0-9._-]*"
    Default: ""
  FixedEgress:
    Description: Call peers and targets from one address, through a NAT gateway that is billed by the hour.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  RequestsPerSecond:
    Description: The most that each of INDICATION, FETCH, SYNC and the backend's API takes. The rest get 429.
    Type: Number
    MinValue: 1
    Default: 200
  LogRetentionDays:
    Description: How long logs are kept.
    Type: Number
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 3653]
    Default: 90
  ExistingTable:
    Description: A table to use in place of the stack's own, such as one restored from a backup.
    Type: String
    AllowedPattern: "[A-Za-z0-9._-]*"
    Default: ""

Conditions:
  HasBus: !Not [!Equals [!Ref EventBus, ""]]
  HasFixedEgress: !Equals [!Ref FixedEgress, "true"]
  UsesOwnTable: !Equals [!Ref ExistingTable, ""]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    # Lambda shares out processor time by memory, and a cold start spends it on TLS handshakes.
    MemorySize: 256
    LoggingConfig:
      LogGroup: !Ref FunctionLogs
    Environment:
      Variables:
        EQUITRI_CONFIG: config/equitri.toml # in each zip, beside the program
        EQUITRI_STACK: !Ref AWS::StackName
        EQUITRI_TABLE: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]
        EQUITRI_MERGE_QUEUE: !Ref MergeQueue
        EQUITRI_NOTIFY_QUEUE: !Ref NotifyQueue
        EQUITRI_DELIVER_QUEUE: !Ref DeliverQueue

Resources:
  # ---- Storage ----

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: true
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      SSESpecification: {SSEEnabled: true}
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: due_pk, AttributeType: S}
        - {AttributeName: due_sk, AttributeType: S}
        - {AttributeName: list_pk, AttributeType: S}
        - {AttributeName: list_sk, AttributeType: S}
        - {AttributeName: open_pk, AttributeType: S}
        - {AttributeName: open_sk, AttributeType: S}
      KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: sk, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema: [{AttributeName: due_pk, KeyType: HASH}, {AttributeName: due_sk, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: list
          KeySchema: [{AttributeName: list_pk, KeyType: HASH}, {AttributeName: list_sk, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: open
          KeySchema: [{AttributeName: open_pk, KeyType: HASH}, {AttributeName: open_sk, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}

  # A message only wakes a worker, and the schedule repeats it while the work is due. So a long
  # visibility (six times a worker's timeout) delays nothing, and a dead letter loses nothing.
  MergeQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 720
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  NotifyQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 720
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  DeliverQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 720
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days

  # EventBridge reports success for an event to a bus that does not exist. A rule on such a bus cannot be made, so this
  # one, which does nothing, fails the deployment. While it stands, the bus cannot be deleted either.
  BusExists:
    Type: AWS::Events::Rule
    Condition: HasBus
    Properties:
      Description: Proves that the bus exists
      EventBusName: !Ref EventBus
      EventPattern: {source: [equitri]}
      State: DISABLED

  # One group for all functions, so that one query follows a conversation.
  FunctionLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /equitri/${AWS::StackName}
      RetentionInDays: !Ref LogRetentionDays

  GatewayLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/vendedlogs/equitri/${AWS::StackName}
      RetentionInDays: !Ref LogRetentionDays

  # ---- Functions ----

  Indication:
    Type: AWS::Serverless::Function
    Properties:
      Description: Stores a peer's INDICATION
      CodeUri: ../target/zips/indication.zip
      Role: !GetAtt IndicationRole.Arn
      Timeout: 20

  Fetch:
    Type: AWS::Serverless::Function
    Properties:
      Description: Answers a peer's FETCH
      CodeUri: ../target/zips/fetch.zip
      Role: !GetAtt FetchRole.Arn
      Timeout: 20

  Sync:
    Type: AWS::Serverless::Function
    Properties:
      Description: Stores a peer's SYNC
      CodeUri: ../target/zips/sync.zip
      Role: !GetAtt SyncRole.Arn
      Timeout: 20

  Api:
    Type: AWS::Serverless::Function
    Properties:
      Description: Serves the backend's API and the console
      CodeUri: ../target/zips/api.zip
      Role: !GetAtt ApiRole.Arn
      Timeout: 29 # the gateway waits 30 seconds
      MemorySize: 512 # a write holds several versions of its task
      VpcConfig: !If
        - HasFixedEgress
        - SubnetIds: [!GetAtt Egress.Outputs.FirstSubnet, !GetAtt Egress.Outputs.SecondSubnet]
          SecurityGroupIds: [!GetAtt Egress.Outputs.SecurityGroup]
        - !Ref AWS::NoValue

  # The three workers wake each other and themselves, in chains that Lambda would cut as a loop.
  # Each holds the documents of ten tasks at once, and may make several slow calls for each.
  Merge:
    Type: AWS::Serverless::Function
    Properties:
      Description: FETCHes a task, merges it and sends the SYNC
      CodeUri: ../target/zips/merge.zip
      Role: !GetAtt MergeRole.Arn
      Timeout: 120
      MemorySize: 512
      RecursiveLoop: Allow
      VpcConfig: !If
        - HasFixedEgress
        - SubnetIds: [!GetAtt Egress.Outputs.FirstSubnet, !GetAtt Egress.Outputs.SecondSubnet]
          SecurityGroupIds: [!GetAtt Egress.Outputs.SecurityGroup]
        - !Ref AWS::NoValue

  Notify:
    Type: AWS::Serverless::Function
    Properties:
      Description: Sends INDICATIONs
      CodeUri: ../target/zips/notify.zip
      Role: !GetAtt NotifyRole.Arn
      Timeout: 120
      MemorySize: 512
      RecursiveLoop: Allow
      VpcConfig: !If
        - HasFixedEgress
        - SubnetIds: [!GetAtt Egress.Outputs.FirstSubnet, !GetAtt Egress.Outputs.SecondSubnet]
          SecurityGroupIds: [!GetAtt Egress.Outputs.SecurityGroup]
        - !Ref AWS::NoValue

  Deliver:
    Type: AWS::Serverless::Function
    Properties:
      Description: Sends callbacks, notices, actions and bus events, and applies the sources' messages
      CodeUri: ../target/zips/deliver.zip
      Environment:
        Variables:
          EQUITRI_BUS: !Ref EventBus
      Role: !GetAtt DeliverRole.Arn
      Timeout: 120
      MemorySize: 512
      RecursiveLoop: Allow
      VpcConfig: !If
        - HasFixedEgress
        - SubnetIds: [!GetAtt Egress.Outputs.FirstSubnet, !GetAtt Egress.Outputs.SecondSubnet]
          SecurityGroupIds: [!GetAtt Egress.Outputs.SecurityGroup]
        - !Ref AWS::NoValue

  Retry:
    Type: AWS::Serverless::Function
    Properties:
      Description: Wakes the workers for what is due
      CodeUri: ../target/zips/retry.zip
      Role: !GetAtt RetryRole.Arn
      Timeout: 55
      # The next run does whatever this one did not.
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
      Events:
        EveryMinute:
          Type: Schedule
          Properties: {Schedule: rate(1 minute)}

  # Up to 500 tasks at once for each worker, which leaves most of the account's concurrency to the gateway.
  MergeWakeUps:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      EventSourceArn: !GetAtt MergeQueue.Arn
      FunctionName: !Ref Merge
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: 50}

  NotifyWakeUps:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      EventSourceArn: !GetAtt NotifyQueue.Arn
      FunctionName: !Ref Notify
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: 50}

  DeliverWakeUps:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      EventSourceArn: !GetAtt DeliverQueue.Arn
      FunctionName: !Ref Deliver
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: 50}

  # ---- Gateway ----
  # It routes by method alone, so a link can set any paths. The functions check every token.

  Gateway:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP

  Stage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref Gateway
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref RequestsPerSecond
        ThrottlingBurstLimit: !Ref RequestsPerSecond
      AccessLogSettings:
        DestinationArn: !GetAtt GatewayLogs.Arn
        Format: >-
          {"requestId": "$context.requestId", "sourceIp": "$context.identity.sourceIp",
          "route": "$context.routeKey", "path": "$context.path", "status": "$context.status",
          "milliseconds": "$context.responseLatency", "error": "$context.integrationErrorMessage"}

  IndicationRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Gateway
      RouteKey: POST /equitri/{proxy+}
      Target: !Sub integrations/${IndicationIntegration}

  IndicationIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Indication.Arn
      PayloadFormatVersion: "2.0"

  IndicationPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Indication
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*

  FetchRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Gateway
      RouteKey: GET /equitri/{proxy+}
      Target: !Sub integrations/${FetchIntegration}

  FetchIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Fetch.Arn
      PayloadFormatVersion: "2.0"

  FetchPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Fetch
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*

  SyncRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Gateway
      RouteKey: PUT /equitri/{proxy+}
      Target: !Sub integrations/${SyncIntegration}

  SyncIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Sync.Arn
      PayloadFormatVersion: "2.0"

  SyncPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Sync
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*

  ApiRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Gateway
      RouteKey: $default
      Target: !Sub integrations/${ApiIntegration}

  ApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Api.Arn
      PayloadFormatVersion: "2.0"

  ApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Api
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*

  # ---- Rights ----
  # SAM's own roles would add every log group and every queue of the account.

  IndicationRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref ReadSecrets
        - !Ref ReadRecords
        - !Ref WriteRecords
        - !Ref WakeWorkers

  FetchRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref ReadSecrets
        - !Ref ReadRecords
        - !Ref WriteRecords
        - !Ref WakeWorkers

  SyncRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref ReadSecrets
        - !Ref ReadRecords
        - !Ref WriteRecords
        - !Ref WakeWorkers

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref ReadSecrets
        - !Ref ReadRecords
        - !Ref WriteRecords
        - !Ref WakeWorkers
        - !Ref QueryTable
        - !Ref QueryIndexes
        - !If
          - HasFixedEgress
          - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole
          - !Ref AWS::NoValue

  MergeRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref ReadSecrets
        - !Ref ReadRecords
        - !Ref WriteRecords
        - !Ref WakeWorkers
        - !If
          - HasFixedEgress
          - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole
          - !Ref AWS::NoValue
      Policies:
        - PolicyName: Work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
                Resource: !GetAtt MergeQueue.Arn

  NotifyRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref ReadSecrets
        - !Ref ReadRecords
        - !Ref WriteRecords
        - !Ref WakeWorkers
        - !If
          - HasFixedEgress
          - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole
          - !Ref AWS::NoValue
      Policies:
        - PolicyName: Work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
                Resource: !GetAtt NotifyQueue.Arn

  DeliverRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref ReadSecrets
        - !Ref ReadRecords
        - !Ref WriteRecords
        - !Ref WakeWorkers
        - !Ref QueryTable
        - !Ref QueryIndexes
        - !If
          - HasFixedEgress
          - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole
          - !Ref AWS::NoValue
      Policies:
        - PolicyName: Work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
                Resource: !GetAtt DeliverQueue.Arn
              - !If
                - HasBus
                - Effect: Allow
                  Action: events:PutEvents
                  Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${EventBus}
                - !Ref AWS::NoValue

  RetryRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref WriteLogs
        - !Ref ReadRecords
        - !Ref WakeWorkers
        - !Ref QueryIndexes

  WriteLogs:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
            Resource: !GetAtt FunctionLogs.Arn

  ReadSecrets:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${SecretPrefix}*

  ReadRecords:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem"]
            Resource: !Sub
              - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
              - Name: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]

  # A transaction needs the right for each of its parts, and none of its own.
  WriteRecords:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["dynamodb:PutItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"]
            Resource: !Sub
              - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
              - Name: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]

  QueryTable:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:Query
            Resource: !Sub
              - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
              - Name: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]

  QueryIndexes:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:Query
            Resource: !Sub
              - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/*
              - Name: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]

  # Every write of a task plans its next work anew and may store an event, so whoever makes one may have
  # to wake any worker.
  WakeWorkers:
    Type: AWS::IAM::ManagedPolicy
    Metadata:
      # On AWS, SendMessage is the right for a batch too. The emulator asks for one by the call's own name.
      cfn-lint: {config: {ignore_checks: [W3037]}}
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["sqs:SendMessage", "sqs:SendMessageBatch"]
            Resource: [!GetAtt MergeQueue.Arn, !GetAtt NotifyQueue.Arn, !GetAtt DeliverQueue.Arn]

  # ---- Parts in files of their own ----

  Egress:
    Type: AWS::CloudFormation::Stack
    Condition: HasFixedEgress
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      TemplateURL: egress.yaml

  Monitoring:
    Type: AWS::CloudFormation::Stack
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      TemplateURL: monitoring.yaml
      Parameters:
        Stack: !Ref AWS::StackName
        Gateway: !Ref Gateway
        Logs: !Ref FunctionLogs
        MergeQueue: !GetAtt MergeQueue.QueueName
        NotifyQueue: !GetAtt NotifyQueue.QueueName
        DeliverQueue: !GetAtt DeliverQueue.QueueName
        DeadLetters: !GetAtt DeadLetters.QueueName

Outputs:
  Url:
    Description: Peers call URL/equitri/LINK, and the backend URL/v1.
    Value: !GetAtt Gateway.ApiEndpoint
  EgressAddress:
    Condition: HasFixedEgress
    Description: The address that peers and targets must admit.
    Value: !GetAtt Egress.Outputs.Address
  AlarmTopic:
    Description: The SNS topic of all alarms. Subscribe to it.
    Value: !GetAtt Monitoring.Outputs.Topic
  TableName:
    Description: The table in use.
    Value: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]
