AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: equitri, a connector for the Equitri protocol

Metadata:
  # These two take a parameter's empty default for the id of a subnet or a certificate, where a condition leaves it out.
  cfn-lint: {config: {ignore_checks: [W1030, W1033]}}

Parameters:
  Architecture:
    Description: What the functions were built for. The last line of infra/build.py names it.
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
  EgressAllocationId:
    Description: With FixedEgress, an Elastic IP of yours to use in place of a new one.
    Type: String
    AllowedPattern: "(eipalloc-[0-9a-f]+)?"
    Default: ""
  Subnets:
    Description: Private subnets of yours, with commas between them, for the functions that call peers and targets.
    Type: String
    AllowedPattern: "(subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*)?"
    Default: ""
  SecurityGroups:
    Description: With Subnets, those functions' security groups, with commas between them.
    Type: String
    AllowedPattern: "(sg-[0-9a-f]+(,sg-[0-9a-f]+)*)?"
    Default: ""
  DomainName:
    Description: A name of yours for the gateway, such as equitri.example.com.
    Type: String
    AllowedPattern: "[a-z0-9.-]*"
    Default: ""
  CertificateArn:
    Description: With DomainName, its certificate in ACM, in the stack's region.
    Type: String
    AllowedPattern: "(arn:[a-z-]+:acm:.+)?"
    Default: ""
  RequestsPerSecond:
    Description: The most that each of INDICATION, FETCH, SYNC and the backend's API takes. The rest get 429.
    Type: Number
    MinValue: 1
    Default: 200
  PollsPerSecond:
    Description: The most reads of an operation. One that waits holds an instance of Lambda for up to 20 seconds.
    Type: Number
    MinValue: 1
    Default: 20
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
  ExistingBucket:
    Description: A bucket of files to use in place of the stack's own, such as the one that an earlier stack has left.
    Type: String
    AllowedPattern: "[a-z0-9-]*"
    Default: ""

Rules:
  OwnNetwork:
    RuleCondition: !Not [!And [!Equals [!Ref Subnets, ""], !Equals [!Ref SecurityGroups, ""]]]
    Assertions:
      - Assert: !Not [!Or [!Equals [!Ref Subnets, ""], !Equals [!Ref SecurityGroups, ""]]]
        AssertDescription: Give Subnets and SecurityGroups together.
      - Assert: !Equals [!Ref FixedEgress, "false"]
        AssertDescription: In your own subnets, your own NAT gateway gives the address. Turn FixedEgress off.
  OwnAddress:
    RuleCondition: !Not [!Equals [!Ref EgressAllocationId, ""]]
    Assertions:
      - Assert: !Equals [!Ref FixedEgress, "true"]
        AssertDescription: EgressAllocationId needs FixedEgress.
  OwnDomain:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref CertificateArn, ""]]
        AssertDescription: DomainName needs CertificateArn.

Conditions:
  HasBus: !Not [!Equals [!Ref EventBus, ""]]
  HasFixedEgress: !Equals [!Ref FixedEgress, "true"]
  UsesOwnBucket: !Equals [!Ref ExistingBucket, ""]
  HasNewAddress: !And [!Condition HasFixedEgress, !Equals [!Ref EgressAllocationId, ""]]
  InNetwork: !Or [!Condition HasFixedEgress, !Not [!Equals [!Ref Subnets, ""]]]
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]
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
        EQUITRI_BUCKET: !If [UsesOwnBucket, !Ref Bucket, !Ref ExistingBucket]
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

  # A file is written once, under its hash. Versions of it would only outlive the erasure of its task.
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      OwnershipControls: {Rules: [{ObjectOwnership: BucketOwnerEnforced}]}
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}}]
      LifecycleConfiguration:
        Rules:
          - {Id: temporary, Status: Enabled, Prefix: temporary/, ExpirationInDays: 1}
          - {Id: interrupted, Status: Enabled, AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}}
      # For the console, whatever its domain. A signature opens a URL, and an origin never does.
      CorsConfiguration:
        CorsRules: [{AllowedOrigins: ["*"], AllowedMethods: [GET, PUT], AllowedHeaders: ["*"], MaxAge: 3600}]

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool: {"aws:SecureTransport": "false"}
              # No request reaches AWS from there. It lets the template work on an emulator, which speaks plain HTTP.
              NotIpAddressIfExists: {"aws:SourceIp": 127.0.0.0/8}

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
      Description: Answers a peer's FETCH, and serves it our files
      CodeUri: ../target/zips/fetch.zip
      Role: !GetAtt FetchRole.Arn
      Timeout: 29 # it may assemble an answer with all of a task's files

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
      Environment:
        Variables:
          EQUITRI_CONSOLE: !If [HasDomain, !Sub "https://${DomainName}/console", !Sub "${Gateway.ApiEndpoint}/console"]
      Role: !GetAtt ApiRole.Arn
      Timeout: 29 # the gateway waits 30 seconds
      MemorySize: 512 # a write holds several versions of its task
      VpcConfig: !If
        - InNetwork
        - SubnetIds: !Split [",", !If [HasFixedEgress, !GetAtt Egress.Outputs.Subnets, !Ref Subnets]]
          SecurityGroupIds: !Split [",", !If [HasFixedEgress, !GetAtt Egress.Outputs.SecurityGroup, !Ref SecurityGroups]]
        - !Ref AWS::NoValue

  # The three workers wake each other and themselves, in chains that Lambda would cut as a loop.
  # Each holds the documents of ten tasks at once, and may make several slow calls for each.
  Merge:
    Type: AWS::Serverless::Function
    Properties:
      Description: FETCHes a task, merges it and sends the SYNC; and takes the peer's files
      CodeUri: ../target/zips/merge.zip
      Role: !GetAtt MergeRole.Arn
      Timeout: 120
      MemorySize: 512
      RecursiveLoop: Allow
      VpcConfig: !If
        - InNetwork
        - SubnetIds: !Split [",", !If [HasFixedEgress, !GetAtt Egress.Outputs.Subnets, !Ref Subnets]]
          SecurityGroupIds: !Split [",", !If [HasFixedEgress, !GetAtt Egress.Outputs.SecurityGroup, !Ref SecurityGroups]]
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
        - InNetwork
        - SubnetIds: !Split [",", !If [HasFixedEgress, !GetAtt Egress.Outputs.Subnets, !Ref Subnets]]
          SecurityGroupIds: !Split [",", !If [HasFixedEgress, !GetAtt Egress.Outputs.SecurityGroup, !Ref SecurityGroups]]
        - !Ref AWS::NoValue

  Deliver:
    Type: AWS::Serverless::Function
    Properties:
      Description: Sends callbacks, notices, actions and bus events, applies the sources' messages, runs jobs and sends alerts
      CodeUri: ../target/zips/deliver.zip
      Environment:
        Variables:
          EQUITRI_BUS: !Ref EventBus
          EQUITRI_CONSOLE: !If [HasDomain, !Sub "https://${DomainName}/console", !Sub "${Gateway.ApiEndpoint}/console"]
      Role: !GetAtt DeliverRole.Arn
      Timeout: 120
      MemorySize: 512
      RecursiveLoop: Allow
      VpcConfig: !If
        - InNetwork
        - SubnetIds: !Split [",", !If [HasFixedEgress, !GetAtt Egress.Outputs.Subnets, !Ref Subnets]]
          SecurityGroupIds: !Split [",", !If [HasFixedEgress, !GetAtt Egress.Outputs.SecurityGroup, !Ref SecurityGroups]]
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
    DependsOn: PollRoute
    Properties:
      ApiId: !Ref Gateway
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref RequestsPerSecond
        ThrottlingBurstLimit: !Ref RequestsPerSecond
      # All functions share the account's concurrency, so waiting requests could otherwise starve the peer's routes.
      RouteSettings:
        GET /v1/operations/{id}: {ThrottlingRateLimit: !Ref PollsPerSecond, ThrottlingBurstLimit: !Ref PollsPerSecond}
      AccessLogSettings:
        DestinationArn: !GetAtt GatewayLogs.Arn
        Format: >-
          {"requestId": "$context.requestId", "sourceIp": "$context.identity.sourceIp",
          "route": "$context.routeKey", "path": "$context.path", "status": "$context.status",
          "milliseconds": "$context.responseLatency", "error": "$context.integrationErrorMessage"}

  Domain:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasDomain
    Properties:
      DomainName: !Ref DomainName
      DomainNameConfigurations: [{CertificateArn: !Ref CertificateArn, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2}]

  DomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasDomain
    Properties: {DomainName: !Ref Domain, ApiId: !Ref Gateway, Stage: !Ref Stage}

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

  PollRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Gateway
      RouteKey: GET /v1/operations/{id}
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
        - !Ref ReadSecrets
        - !Ref ReadRecords
        - !Ref WriteRecords

  FetchRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref ReadSecrets
        - !Ref ReadRecords
        - !Ref WriteRecords
        - !Ref ReadFiles
        - !Ref UseTemporaryFiles

  SyncRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref ReadSecrets
        - !Ref ReadRecords
        - !Ref WriteRecords

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref ReadSecrets
        - !Ref ReadRecords
        - !Ref WriteRecords
        - !Ref QueryTable
        - !Ref ReadFiles
        - !Ref WriteFiles
        - !Ref UseTemporaryFiles
        - !Ref JoinNetwork
      # As EraseFiles. It is inline, so that the role has room for two managed policies of the user's.
      Policies:
        - PolicyName: EraseFiles
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:ListBucketVersions
                Resource: !Sub
                  - arn:${AWS::Partition}:s3:::${Name}
                  - Name: !If [UsesOwnBucket, !Ref Bucket, !Ref ExistingBucket]
              - Effect: Allow
                Action: ["s3:DeleteObject", "s3:DeleteObjectVersion"]
                Resource: !Sub
                  - arn:${AWS::Partition}:s3:::${Name}/*
                  - Name: !If [UsesOwnBucket, !Ref Bucket, !Ref ExistingBucket]
        - PolicyName: NoticeRestore
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: dynamodb:DescribeTable
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]

  MergeRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref ReadSecrets
        - !Ref ReadRecords
        - !Ref WriteRecords
        - !Ref ReadFiles
        - !Ref WriteFiles
        - !Ref JoinNetwork
      Policies:
        - PolicyName: Work
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
                Resource: !GetAtt MergeQueue.Arn
              # It stores a version's notices with it, and reads the task's earlier deliveries for that.
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]

  NotifyRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref ReadSecrets
        - !Ref ReadRecords
        - !Ref WriteRecords
        - !Ref JoinNetwork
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
        - !Ref ReadSecrets
        - !Ref ReadRecords
        - !Ref WriteRecords
        - !Ref QueryTable
        - !Ref ReadFiles
        - !Ref WriteFiles
        - !Ref EraseFiles
        - !Ref JoinNetwork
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
        - PolicyName: NoticeRestore
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: dynamodb:DescribeTable
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]

  RetryRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns:
        - !Ref ReadRecords
        - !Ref QueryIndexes
      # A restored table is told by its id.
      Policies:
        - PolicyName: NoticeRestore
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: dynamodb:DescribeTable
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]

  # Lambda deletes a function's network interfaces with its role, after the function has left the network. So the
  # roles have this also when there is no network. The function's own code is denied it.
  JoinNetwork:
    Type: AWS::IAM::ManagedPolicy
    Metadata:
      checkov: {skip: [{id: CKV_AWS_111, comment: Lambda demands these for all resources}]}
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - ec2:CreateNetworkInterface
              - ec2:DeleteNetworkInterface
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribeSubnets
              - ec2:AssignPrivateIpAddresses
              - ec2:UnassignPrivateIpAddresses
            Resource: "*"
          - Effect: Deny
            Action: "ec2:*"
            Resource: "*"
            Condition: {ArnLike: {"lambda:SourceFunctionArn": !Sub "arn:${AWS::Partition}:lambda:*:*:function:*"}}

  ReadSecrets:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${SecretPrefix}*

  # All that every function may do, in one policy, since IAM gives a role no more than ten. It keeps its name: to rename
  # it, an update would attach an eleventh policy to a role of an earlier release.
  ReadRecords:
    Type: AWS::IAM::ManagedPolicy
    Metadata:
      # On AWS, SendMessage is the right for a batch too. The emulator asks for one by the call's own name.
      cfn-lint: {config: {ignore_checks: [W3037]}}
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
            Resource: !GetAtt FunctionLogs.Arn
          # Every write of a task plans its next work anew and may store an event, so whoever makes one may have
          # to wake any worker.
          - Effect: Allow
            Action: ["sqs:SendMessage", "sqs:SendMessageBatch"]
            Resource: [!GetAtt MergeQueue.Arn, !GetAtt NotifyQueue.Arn, !GetAtt DeliverQueue.Arn]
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

  # With its indexes, in one policy: IAM gives a role no more than ten.
  QueryTable:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:Query
            Resource:
              - !Sub
                - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                - Name: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]
              - !Sub
                - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/*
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

  # Without the right to list, S3 answers 403 for a file that is missing.
  ReadFiles:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !Sub
              - arn:${AWS::Partition}:s3:::${Name}
              - Name: !If [UsesOwnBucket, !Ref Bucket, !Ref ExistingBucket]
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Sub
              - arn:${AWS::Partition}:s3:::${Name}/tasks/*
              - Name: !If [UsesOwnBucket, !Ref Bucket, !Ref ExistingBucket]

  WriteFiles:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:PutObject
            Resource: !Sub
              - arn:${AWS::Partition}:s3:::${Name}/tasks/*
              - Name: !If [UsesOwnBucket, !Ref Bucket, !Ref ExistingBucket]

  # A signed URL has the rights of the function that signed it.
  UseTemporaryFiles:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["s3:GetObject", "s3:PutObject"]
            Resource: !Sub
              - arn:${AWS::Partition}:s3:::${Name}/temporary/*
              - Name: !If [UsesOwnBucket, !Ref Bucket, !Ref ExistingBucket]

  # A bucket of the user's may keep old versions.
  EraseFiles:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:ListBucketVersions
            Resource: !Sub
              - arn:${AWS::Partition}:s3:::${Name}
              - Name: !If [UsesOwnBucket, !Ref Bucket, !Ref ExistingBucket]
          - Effect: Allow
            Action: ["s3:DeleteObject", "s3:DeleteObjectVersion"]
            Resource: !Sub
              - arn:${AWS::Partition}:s3:::${Name}/*
              - Name: !If [UsesOwnBucket, !Ref Bucket, !Ref ExistingBucket]

  # ---- Parts in files of their own ----

  Egress:
    Type: AWS::CloudFormation::Stack
    Condition: HasFixedEgress
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      TemplateURL: egress.yaml
      Parameters: {AllocationId: !Ref EgressAllocationId}

  KeepAwake:
    Type: AWS::CloudFormation::Stack
    Condition: InNetwork
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      TemplateURL: keep-awake.yaml
      Parameters: {Api: !GetAtt Api.Arn, Merge: !GetAtt Merge.Arn, Notify: !GetAtt Notify.Arn, Deliver: !GetAtt Deliver.Arn}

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
    Value: !If [HasDomain, !Sub "https://${DomainName}", !GetAtt Gateway.ApiEndpoint]
  DomainTarget:
    Condition: HasDomain
    Description: What DomainName must point at in your DNS.
    Value: !GetAtt Domain.RegionalDomainName
  EgressAddress:
    Condition: HasNewAddress
    Description: The address that peers and targets must admit.
    Value: !GetAtt Egress.Outputs.Address
  AlarmTopic:
    Description: The SNS topic of all alarms. Subscribe to it.
    Value: !GetAtt Monitoring.Outputs.Topic
  TableName:
    Description: The table in use.
    Value: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]
  BucketName:
    Description: The bucket of files in use.
    Value: !If [UsesOwnBucket, !Ref Bucket, !Ref ExistingBucket]
