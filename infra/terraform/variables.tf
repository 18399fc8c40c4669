variable "name" {
  description = "The stack's name."
  type        = string
  default     = "equitri"
}

variable "bucket" {
  description = "A private S3 bucket in the stack's region, for the zips and the templates."
  type        = string
}

variable "zips" {
  description = "The directory that infra/build.py filled. By default, target/zips of the archive or clone that holds this module."
  type        = string
  default     = null
}

variable "parameters" {
  description = "The template's parameters, by the names in docs/operating/aws.md."
  type        = map(string)
  default     = {}
}

variable "tags" {
  description = "CloudFormation puts them on the stack's resources."
  type        = map(string)
  default     = {}
}
