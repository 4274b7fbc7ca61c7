AWSTemplateFormatVersion: "2010-09-09"
Description: Tables, a bucket and a run-time policy for casestore. The data outlives the stack.

Parameters:
  Prefix:
    Type: String
    Default: casestore
    Description: The value of store.table_prefix and search.index_prefix. The bucket's name starts with it too.
    AllowedPattern: "[a-z][a-z0-9-]{0,29}"
    ConstraintDescription: must be up to 30 lower-case letters, digits and hyphens, starting with a letter
  KmsKeyArn:
    Type: String
    Default: ""
    Description: Optional. A KMS key for the bucket. Without one, S3 encrypts with its own keys.
    AllowedPattern: "(arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/[A-Za-z0-9-]+)?"
    ConstraintDescription: must be empty or the ARN of a key, not of an alias
  SearchDomain:
    Type: String
    Default: ""
    Description: Optional. The name of an existing OpenSearch Service domain, for search.sigv4_region.
    AllowedPattern: "([a-z][a-z0-9-]{2,27})?"
    ConstraintDescription: must be empty or a domain's name, not its ARN or URL
  RootBuckets:
    Type: CommaDelimitedList
    Default: ""
    Description: Optional. The names of the buckets under [roots], which nodes may then read.
    AllowedPattern: "([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])?"
    ConstraintDescription: must be empty or names of buckets, with commas between them

Conditions:
  HasRootBuckets: !Not [!Equals [!Join ["", !Ref RootBuckets], ""]]
  HasKmsKey: !Not [!Equals [!Ref KmsKeyArn, ""]]
  HasSearchDomain: !Not [!Equals [!Ref SearchDomain, ""]]

Resources:
  # Point-in-time recovery keeps a purged document's name and attributes for up to 35 days.
  DocumentsTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${Prefix}-documents
      AttributeDefinitions: [{AttributeName: p, AttributeType: B}, {AttributeName: s, AttributeType: B}]
      KeySchema: [{AttributeName: p, KeyType: HASH}, {AttributeName: s, KeyType: RANGE}]
      BillingMode: PAY_PER_REQUEST
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      DeletionProtectionEnabled: true

  HistoryTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${Prefix}-history
      AttributeDefinitions: [{AttributeName: p, AttributeType: B}, {AttributeName: s, AttributeType: B}]
      KeySchema: [{AttributeName: p, KeyType: HASH}, {AttributeName: s, KeyType: RANGE}]
      BillingMode: PAY_PER_REQUEST
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      DeletionProtectionEnabled: true

  CasesTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${Prefix}-cases
      AttributeDefinitions: [{AttributeName: p, AttributeType: B}, {AttributeName: s, AttributeType: B}]
      KeySchema: [{AttributeName: p, KeyType: HASH}, {AttributeName: s, KeyType: RANGE}]
      BillingMode: PAY_PER_REQUEST
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      DeletionProtectionEnabled: true

  QueuesTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${Prefix}-queues
      AttributeDefinitions: [{AttributeName: p, AttributeType: B}, {AttributeName: s, AttributeType: B}]
      KeySchema: [{AttributeName: p, KeyType: HASH}, {AttributeName: s, KeyType: RANGE}]
      BillingMode: PAY_PER_REQUEST
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      DeletionProtectionEnabled: true

  ControlTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${Prefix}-control
      AttributeDefinitions: [{AttributeName: p, AttributeType: B}, {AttributeName: s, AttributeType: B}]
      KeySchema: [{AttributeName: p, KeyType: HASH}, {AttributeName: s, KeyType: RANGE}]
      BillingMode: PAY_PER_REQUEST
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      DeletionProtectionEnabled: true

  # No versioning: it would keep the content that a purge must erase.
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: !Sub ${Prefix}-${AWS::AccountId}-${AWS::Region}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      OwnershipControls:
        Rules: [{ObjectOwnership: BucketOwnerEnforced}]
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - !If
            - HasKmsKey
            - ServerSideEncryptionByDefault: {SSEAlgorithm: "aws:kms", KMSMasterKeyID: !Ref KmsKeyArn}
              BucketKeyEnabled: true
            - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      LifecycleConfiguration:
        Rules:
          # A crash leaves parts behind, which are billed until they are aborted.
          - Id: abort-unfinished-uploads
            Status: Enabled
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 2}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TlsOnly
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool: {"aws:SecureTransport": "false"}

  # Enough for `casestore init` too, which creates no table or bucket that is already there.
  NodePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What a casestore node needs at run time
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: Tables
            Effect: Allow
            Action:
              - dynamodb:BatchGetItem
              - dynamodb:BatchWriteItem
              - dynamodb:DescribeTable
              - dynamodb:GetItem
              - dynamodb:Query
              - dynamodb:Scan
              # TransactWriteItems has no action of its own: IAM checks each item as one of these. PutItem is also called by itself.
              - dynamodb:ConditionCheckItem
              - dynamodb:DeleteItem
              - dynamodb:PutItem
            Resource:
              - !GetAtt DocumentsTable.Arn
              - !GetAtt HistoryTable.Arn
              - !GetAtt CasesTable.Arn
              - !GetAtt QueuesTable.Arn
              - !GetAtt ControlTable.Arn
          # Also allows HeadBucket, and makes a missing object a 404 and not a 403.
          - Sid: Bucket
            Effect: Allow
            Action: [s3:ListBucket, s3:ListBucketVersions]
            Resource: !GetAtt Bucket.Arn
          - Sid: Objects
            Effect: Allow
            Action:
              - s3:AbortMultipartUpload
              - s3:DeleteObject
              # A purge needs it if versioning is ever turned on.
              - s3:DeleteObjectVersion
              - s3:GetObject
              # Also allows starting, filling and completing a multipart upload.
              - s3:PutObject
            Resource: !Sub ${Bucket.Arn}/*
          # CloudFormation cannot map over a list, so each name gets its ARN by a join and a split.
          - !If
            - HasRootBuckets
            - Sid: RootBuckets
              Effect: Allow
              Action: s3:ListBucket
              Resource: !Split
                - ","
                - !Sub
                  - arn:${AWS::Partition}:s3:::${Names}
                  - Names: !Join [",arn:*:s3:::", !Ref RootBuckets]
            - !Ref AWS::NoValue
          - !If
            - HasRootBuckets
            - Sid: RootObjects
              Effect: Allow
              Action: s3:GetObject
              Resource: !Split
                - ","
                - !Sub
                  - arn:${AWS::Partition}:s3:::${Names}/*
                  - Names: !Join ["/*,arn:*:s3:::", !Ref RootBuckets]
            - !Ref AWS::NoValue
          - !If
            - HasKmsKey
            - Sid: Key
              Effect: Allow
              Action: [kms:Decrypt, kms:GenerateDataKey]
              Resource: !Ref KmsKeyArn
              Condition:
                StringEquals:
                  kms:ViaService: !Sub s3.${AWS::Region}.amazonaws.com
            - !Ref AWS::NoValue
          - !If
            - HasSearchDomain
            - Sid: Indexes
              Effect: Allow
              Action: [es:ESHttpDelete, es:ESHttpGet, es:ESHttpPost, es:ESHttpPut]
              Resource: !Sub arn:${AWS::Partition}:es:${AWS::Region}:${AWS::AccountId}:domain/${SearchDomain}/${Prefix}-*
            - !Ref AWS::NoValue

Outputs:
  TablePrefix:
    Description: The value of store.table_prefix
    Value: !Ref Prefix
  Bucket:
    Description: The value of content.bucket
    Value: !Ref Bucket
  NodePolicy:
    Description: The policy to attach to the nodes' role
    Value: !Ref NodePolicy
