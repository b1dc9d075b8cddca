export { type ClusterOptions, createCluster } from './create-cluster.js'
